#include <gtest/gtest.h>

#include "engines/stabilizer/stabilizer.hpp"
#include "support/random_circuits.hpp"
#include "support/regions.hpp"

namespace psifos::test {
namespace {

TEST(PhasedState, AmplitudesOfQubitsSpreadOverSeveralWordsAgreeWithTheReference) {
  constexpr std::uint32_t wide = 150;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    RandomCircuits random(seed);
    const std::uint32_t width = 2 + random.below(5);
    const std::vector<Gate> gates = random.clifford_gates(width, random.below(20 * width));
    const std::vector<Qubit> places = random.qubits(width, wide);
    ShotTable basis_states(std::size_t{1} << width, wide);
    for (std::size_t index = 0; index < basis_states.shots(); ++index) {
      for (Qubit qubit = 0; qubit < width; ++qubit)
        set_bit(basis_states.row(index), places[qubit], (index >> qubit & 1) != 0);
    }
    const std::unique_ptr<State> state = stabilizer::make_state(wide, {}, true);
    state->apply(moved(gates, places));
    EXPECT_TRUE(states_agree(state->chosen_amplitudes(basis_states), reference_state(width, gates), 1e-12))
        << seed;
  }
}

}  // namespace
}  // namespace psifos::test
