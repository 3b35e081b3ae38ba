#include "fuzz/target.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "psifos/errors.hpp"

namespace psifos::fuzz {

std::vector<Target> all_targets() {
  std::vector<Target> all = text_targets();
  for (const Target& target : stored_targets()) all.push_back(target);
  return all;
}

bool feed(const Target& target, std::string_view bytes) {
  try {
    target.read(bytes);
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const LimitError&) {
    return false;
  }
}

std::vector<std::string> dictionary(const Target& target) {
  std::set<std::string> words{"0",
                              "-1",
                              "63",
                              "64",
                              "65",
                              "128",
                              "2147483648",
                              "4294967295",
                              "4294967296",
                              "9223372036854775807",
                              "18446744073709551615",
                              "170141183460469231731687303715884105727",
                              "1e308",
                              "1e-320",
                              "1e999",
                              "\r",
                              "\xEF\xBB\xBF",
                              "\xFF\xFE",
                              "\xC2\xA0",
                              "−",
                              "π"};
  words.insert(target.words.begin(), target.words.end());
  const auto in_word = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter == '_'; };
  for (const std::string& seed : target.seeds()) {
    for (auto at = seed.begin(); at != seed.end();) {
      const auto first = std::find_if(at, seed.end(), in_word);
      at = std::find_if_not(first, seed.end(), in_word);
      if (at - first > 1 && at - first < 32) words.emplace(first, at);
    }
  }
  return {words.begin(), words.end()};
}

}  // namespace psifos::fuzz
