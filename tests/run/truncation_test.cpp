#include <gmock/gmock.h>

#include "execute/executor.hpp"
#include "execute/growing_state.hpp"
#include "support/reference.hpp"

namespace psifos::test {
namespace {

/// Claims to have truncated, and can take no gate within a budget.
class OutgrownState final : public ReferenceState {
 public:
  OutgrownState() : ReferenceState(2) {}

  std::vector<Gate> advance(std::span<const Gate> gates, const Budget& /*budget*/) override {
    return {gates.begin(), gates.end()};
  }
  double truncation_error() const override { return 0.125; }
  Truncation truncation() const override { return {.max_bond = 8, .fidelity = 0.5}; }
};

TEST(Truncation, OutlastsHandOversBeforeAndDuringARun) {
  const Succession succession{.adopt = [](const AmplitudeSource& source) {
    StateVector vector;
    source([&](std::span<const Complex> piece) { vector.assign(piece.begin(), piece.end()); });
    return std::make_unique<ReferenceState>(vector);
  }};
  const std::vector<Gate> gates{{GateKind::X, {1}}};
  SmallDemand demand{.basis_states = ShotTable(1, 2), .density_matrices = {{1}}};
  demand.basis_states.row(0)[0] = 2;
  ExecutorSettings settings;
  settings.opening_error = [] { return 0.25; };
  settings.opening_truncation = [] { return Truncation{.max_bond = 4, .fidelity = 0.75}; };

  const Execution execution = execute(
      {.num_qubits = 2, .gates = gates},
      [&] { return std::make_unique<GrowingState>(std::make_unique<OutgrownState>(), succession); },
      {.small_outputs = &demand}, settings);

  EXPECT_EQ(execution.truncation_error, 0.375);
  EXPECT_EQ(execution.truncation, (Truncation{.max_bond = 8, .fidelity = 0.375}));
  EXPECT_THAT(execution.small_outputs.amplitudes, ::testing::ElementsAre(Complex(1)));
  EXPECT_EQ(execution.small_outputs.density_matrices.at(0)(1, 1), Complex(1));
}

TEST(Truncation, LightConesTakeTheLowerFidelityAndTheirDroppedNormsAddInSquares) {
  const Truncation one{.fidelity = 0.5, .terms = 7, .dropped_norm = 3};
  const Truncation other{.max_bond = 2, .fidelity = 0.25, .terms = 5, .dropped_norm = 4};
  EXPECT_EQ(together(one, other, true), (Truncation{2, 0.25, 7, 5}));
  EXPECT_EQ(together(one, other), (Truncation{2, 0.125, 7, 5}));
  EXPECT_EQ(worse_of(one, other), (Truncation{2, 0.25, 7, 4}));
  EXPECT_EQ(worse_of(one, {}), one);
}

}  // namespace
}  // namespace psifos::test
