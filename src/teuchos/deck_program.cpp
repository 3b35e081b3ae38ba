// psifos-deck DECK serves `psifos run --params DECK`. It prints each setting as its three members, each
// ended by NUL; or it prints what is wrong with the deck, and exits with 2.

#include <iostream>

#include "psifos/errors.hpp"
#include "psifos/v1/deck.hpp"
#include "teuchos/parameters.hpp"

int main(int argc, char** argv) {
  constexpr int bad_input = 2;
  if (argc != 2) {
    std::cerr << "psifos-deck is a part of psifos: use 'psifos run FILE --params DECK'\n";
    return bad_input;
  }
  try {
    for (const auto& setting : psifos::teuchos::settings_in(*psifos::v1::read_deck(argv[1])))
      std::cout << setting.name << '\0' << setting.value << '\0' << setting.subject << '\0';
    return std::cout.flush() ? 0 : 1;
  } catch (const psifos::Error& error) {
    std::cout << error.what();
  } catch (const std::exception& error) {
    std::cout << argv[1] << ": " << error.what();
  }
  return bad_input;
}
