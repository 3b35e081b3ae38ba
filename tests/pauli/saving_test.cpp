#include <fstream>
#include <iterator>

#include "pauli/spaces.hpp"

namespace psifos::test {
namespace {

TEST_P(PauliSpaces, ResumeATruncatedPropagationFromAnywhere) {
  RandomCircuits random(6);
  const Circuit circuit = tilted_ring(random, 8, 24, 0.4, true);
  const Region region = observed(circuit, {{{1, {{2, Axis::Z}}}, {3, {}}}});
  context.caps = {.cutoff = 1e-4, .max_terms = 1500};
  context.tolerance = 0.1;
  pauli::Propagator whole(region, context);
  const Propagated unbroken = finish(whole);
  ASSERT_EQ(unbroken.truncation.terms, 1500U);

  // The host stops after any step, and the space under test goes on from there.
  pauli::Propagator stopped(region, on_host());
  for (const double share : {0.05, 0.4, 0.8}) {
    stopped.advance({.operations = share * whole.operations(), .bytes = 1e9});
    checkpoint::Writer out;
    stopped.save(out);
    pauli::Propagator resumed(region, context);
    checkpoint::Reader in(out.bytes(), "saved");
    ASSERT_TRUE(resumed.load(in));
    EXPECT_TRUE(in.at_end());
    EXPECT_EQ(resumed.outlook().steps_left, stopped.outlook().steps_left);
    const Propagated found = finish(resumed);
    if (context.space == on_host().space) {
      EXPECT_EQ(found, unbroken);
    }
    EXPECT_NEAR(found.value, unbroken.value, 1e-11);
    EXPECT_NEAR(found.error, unbroken.error, 1e-9);
  }
}

// These files are never to be written again. If this fails, a user's checkpoint would fail too. The last two
// stopped among opening gates that are now left out.
TEST_P(PauliSpaces, ResumeWhatTheFirstReleaseSaved) {
  Circuit circuit = empty_circuit(4);
  for (int layer = 0; layer < 3; ++layer) {
    for (Qubit qubit = 0; qubit < 4; ++qubit) {
      const Gate cx{GateKind::X, {(qubit + 1) % 4}, {{qubit}}};
      append(circuit, {cx, {GateKind::RZ, cx.targets, {}, {{0.3}}}, cx});
    }
    for (Qubit qubit = 0; qubit < 4; ++qubit) append(circuit, {{GateKind::RX, {qubit}, {}, {{0.7}}}});
  }
  const std::vector<Observable> observables{{{1, {{0, Axis::Z}}}},
                                            {{0.5, {}}, {2, {{1, Axis::X}, {2, Axis::Y}}}}};
  const std::vector<double> expected = reference_expectations(circuit, observables);
  for (const int left : {39, 14, 7}) {
    std::ifstream file(STORED_PROPAGATIONS "/" + std::to_string(left) + "-steps-left.propagation",
                       std::ios::binary);
    const std::string saved(std::istreambuf_iterator<char>(file), {});
    checkpoint::Reader in(saved, "stored");
    pauli::Propagator resumed(observed(circuit, observables), context);
    ASSERT_TRUE(resumed.load(in));
    EXPECT_EQ(resumed.outlook().steps_left, left);
    const std::vector<Expectation> found = resumed.finish();
    for (std::size_t index = 0; index < 2; ++index)
      EXPECT_NEAR(found.at(index).value, expected[index], 1e-13);
  }
}

}  // namespace
}  // namespace psifos::test
