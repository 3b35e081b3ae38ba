#include "dense/spaces.hpp"
#include "engines/dense/dense.hpp"
#include "support/compare.hpp"
#include "support/random_circuits.hpp"

namespace psifos::test {
namespace {

using DensePaulis = OnEverySpace;

/// Of any weight; one in three has only Z, so that many share their flips.
std::vector<PauliString> random_strings(std::uint32_t num_qubits, std::size_t count, RandomCircuits& random) {
  std::vector<PauliString> strings(count);
  for (PauliString& string : strings) {
    const bool diagonal = random.below(3) == 0;
    for (const Qubit qubit : random.qubits(random.below(num_qubits + 1), num_qubits)) {
      string.push_back({qubit, diagonal ? Axis::Z : static_cast<Axis>(random.below(3))});
    }
    std::sort(string.begin(), string.end());
  }
  return strings;
}

StateVector image_of(const PauliString& string, const StateVector& vector) {
  constexpr std::array kinds{GateKind::X, GateKind::Y, GateKind::Z};
  ReferenceState image(vector);
  for (const PauliFactor& factor : string) {
    image.apply(std::vector<Gate>{{.kind = kinds[static_cast<int>(factor.axis)], .targets = {factor.qubit}}});
  }
  return image.vector();
}

TEST_P(DensePaulis, ExpectationsOfAnyStringsAgree) {
  for (const std::uint32_t num_qubits : {1, 2, 6, 9, 14}) {
    // The short circuit leaves some qubits in known states.
    for (const std::uint32_t gates_per_qubit : {1, 12}) {
      RandomCircuits random(num_qubits + gates_per_qubit);
      const auto gates =
          random.gates(num_qubits, std::size_t{gates_per_qubit} * num_qubits, {.max_controls = 1});
      const auto strings = random_strings(num_qubits, num_qubits < 14 ? 500 : 40, random);
      const auto state = dense::make_state(num_qubits, context);
      state->apply(gates);
      const std::vector<double> found = state->expectations(strings);
      const StateVector vector = reference_state(num_qubits, gates);
      for (std::size_t i = 0; i < strings.size(); ++i) {
        const StateVector image = image_of(strings[i], vector);
        double expected = 0;
        for (std::size_t j = 0; j < vector.size(); ++j) expected += (std::conj(vector[j]) * image[j]).real();
        ASSERT_NEAR(found[i], expected, tolerance) << num_qubits << " qubits, string " << i;
      }
    }
  }
}

// Enough tiles that each team takes several. A product state's expectations are known without a reference.
TEST_P(DensePaulis, ExpectationsOverManyTilesAreRightOnAnyNumberOfThreads) {
  constexpr std::uint32_t num_qubits = 22;
  std::vector<Gate> gates;
  std::vector<PauliString> strings;
  for (Qubit q = 0; q < num_qubits; ++q) {
    gates.push_back({.kind = GateKind::RX, .targets = {q}, .angles = {{0.1 * (q + 1)}}});
    if (q > 0) strings.push_back({{q - 1, Axis::Y}, {q, Axis::Z}});
  }
  const auto on_threads = [&](int threads) {
    context.threads = threads;
    const auto state = dense::make_state(num_qubits, context);
    state->apply(gates);
    return state->expectations(strings);
  };
  const std::vector<double> found = on_threads(1);
  for (Qubit q = 1; q < num_qubits; ++q)
    EXPECT_NEAR(found[q - 1], -std::sin(0.1 * q) * std::cos(0.1 * (q + 1)), tolerance);
  EXPECT_EQ(on_threads(3), found);
}

TEST_P(DensePaulis, AnImageFillsTheHalfWhereTheHighestQubitIsOne) {
  for (const std::uint32_t num_qubits : {1, 3, 13}) {
    RandomCircuits random(num_qubits);
    const std::vector<Gate> gates = random.gates(num_qubits, 60);
    Observable observable;
    StateVector expected = reference_state(num_qubits, gates);
    StateVector sum(expected.size());
    std::vector<PauliString> strings = random_strings(num_qubits, 8, random);
    // Terms with the same flips share a reading.
    for (std::size_t copy = 0; copy < 8; ++copy) {
      for (PauliFactor& factor : strings.emplace_back(PauliString(strings[copy / 2]))) {
        if (factor.axis != Axis::Z) factor.axis = random.below(2) == 0 ? Axis::X : Axis::Y;
      }
    }
    for (const PauliString& string : strings) {
      observable.push_back({random.angle() / 8, string});
      const StateVector image = image_of(string, expected);
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += observable.back().coefficient * image[i];
    }
    expected.insert(expected.end(), sum.begin(), sum.end());
    const auto state = dense::make_state(num_qubits + 1, context);
    state->apply(gates);
    state->attach_image(observable);
    ASSERT_TRUE(states_agree(amplitudes_of(*state), expected, tolerance)) << num_qubits << " qubits";
  }
}

TEST_P(DensePaulis, AmplitudesCanBeReadAlongAnyToggles) {
  const std::vector<Gate> gates = RandomCircuits(1).gates(12, 150);
  const StateVector vector = reference_state(12, gates);
  const std::vector<std::uint64_t> toggles{0x041, 0x082, 0x104, 0xa08};
  StateVector expected;
  for (std::size_t step = 0; step < 16; ++step) {
    std::uint64_t index = 0x455;
    for (std::size_t i = 0; i < toggles.size(); ++i) index ^= (step >> i & 1) * toggles[i];
    expected.push_back(vector[index]);
  }
  const auto state = dense::make_state(12, context);
  state->apply(gates);
  StateVector found(16);
  state->read(0x455, toggles, found);
  EXPECT_TRUE(states_agree(found, expected, tolerance));
}

INSTANTIATE_TEST_SUITE_P(, DensePaulis, OnEverySpace::all(), OnEverySpace::name);

}  // namespace
}  // namespace psifos::test
