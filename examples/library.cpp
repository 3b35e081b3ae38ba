#include <iostream>
#include <psifos/psifos.hpp>

int main() try {
  psifos::Circuit circuit(2);
  circuit.gate("ry", {0}, {2 * psifos::parameter("theta")}).gate("cx", {0, 1});
  const psifos::Circuit bound = circuit.bind({{"theta", 0.5}});

  psifos::Options options;
  options.probabilities = true;
  options.observables = {"X0 X1"};
  options.gradient = true;
  const psifos::Result result = psifos::Simulator(options).run(bound);

  for (const auto& [outcome, probability] : result.probabilities())
    std::cout << outcome << ": " << probability << '\n';
  const psifos::Expectation xx = result.expectations().at(0);
  std::cout << "<XX> = " << xx.value << ", with slope " << xx.gradient.at("theta") << '\n';
} catch (const psifos::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
