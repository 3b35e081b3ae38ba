#include "engines/tensor/engine.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "circuit/observable_set.hpp"
#include "engines/tensor/known_orders.hpp"
#include "engines/tensor/trial.hpp"
#include "execute/small_outputs.hpp"
#include "noise/mixed_reference.hpp"
#include "observables/expected.hpp"
#include "support/regions.hpp"
#include "tensor/spaces.hpp"

namespace psifos::test {
namespace {

/// Layers of any gates on one qubit, and of dense, diagonal and low-rank ones on pairs that are drawn anew.
std::vector<Gate> layered_gates(RandomCircuits& random, std::uint32_t width, int layers) {
  using enum GateKind;
  std::vector<Gate> gates;
  for (int layer = 0; layer < layers; ++layer) {
    for (Qubit qubit = 0; qubit < width; ++qubit)
      gates.push_back({U, {qubit}, {}, {{1.0 + qubit}, {random.angle()}, {random.angle()}}});
    const std::vector<Qubit> order = random.qubits(width, width);
    for (std::size_t first = 0; first + 1 < width; first += 2) {
      for (const Gate& gate : moved(random.gates(2, 2, {.kinds = {RZZ, RXX, ISwap, Matrix, X}}),
                                    std::span(order).subspan(first, 2)))
        gates.push_back(gate);
    }
  }
  return gates;
}

ShotTable random_strings(RandomCircuits& random, std::size_t count, std::uint32_t width) {
  ShotTable strings(count, width);
  for (std::size_t row = 0; row < count; ++row) {
    for (Qubit qubit = 0; qubit < width; ++qubit) set_bit(strings.row(row), qubit, random.below(2) == 0);
  }
  return strings;
}

std::vector<Measure> measurements_of(const std::vector<Qubit>& qubits) {
  std::vector<Measure> measurements;
  measurements.reserve(qubits.size());
  for (const Qubit qubit : qubits) measurements.push_back({qubit, static_cast<Bit>(measurements.size())});
  return measurements;
}

Probabilities listed(const Distribution& table) {
  Probabilities all;
  for (std::size_t index = 0; index < table.size(); ++index)
    all[binary_digits(table.outcome(index), table.width())] = table.weight(index);
  return all;
}

class Networks : public OnEveryNetworkSpace {
 protected:
  static Request request_for(const Demand& demand) {
    return {.random = {.seed = 3},
            .shots = demand.shots,
            .probabilities = demand.probabilities,
            .observables = demand.observables.get(),
            .small_outputs = demand.small_outputs.get()};
  }

  /// With `sliced`, the memory is a quarter of what the tensors would take.
  Execution contract(Region region, bool sliced = false, std::optional<Shard> shard = {}) {
    StateContext own = context;
    if (sliced) {
      tensor::OrderTrial whole(region, own, 0);
      whole.commit({own, own.space_kind()});
      const double beside = own.space_kind() == SpaceKind::Cpu ? whole.bytes_beside_tensors() : 0;
      own.memory_limit = static_cast<std::uint64_t>(beside + 0.25 * largest_peak_bytes(whole));
    }
    tensor::OrderTrial trial(region, own, 0);
    trial.commit({.context = own, .space = own.space_kind(), .shard = shard});
    for (const tensor::order::Found& found : trial.orders())
      most_slices = std::max(most_slices, found.cost.slices);
    region.trial = &trial;
    const Binding row;
    return tensor::engine().prepare(region, own)->run({&row, 1}, request_for(region.demand), {}).front();
  }

  void expect_as_dense(std::uint32_t width, const std::vector<Gate>& gates, const SmallDemand& demand,
                       bool sliced = false) {
    const std::unique_ptr<State> state = dense::make_state(width, on_threads(2));
    state->apply(gates);
    const SmallOutputs expected = read_small_outputs(*state, demand);
    const SmallOutputs found = contract({.num_qubits = width,
                                         .gates = gates,
                                         .demand = {.small_outputs = std::make_shared<SmallDemand>(demand)}},
                                        sliced)
                                   .small_outputs;
    EXPECT_TRUE(states_agree(found.amplitudes, expected.amplitudes, tolerance));
    for (std::size_t index = 0; index < demand.density_matrices.size(); ++index)
      EXPECT_TRUE(states_agree(found.density_matrices.at(index).entries(),
                               expected.density_matrices[index].entries(), tolerance));
    for (std::size_t index = 0; index < demand.entropies.size(); ++index)
      EXPECT_NEAR(found.entropies.at(index), expected.entropies[index], 100 * tolerance);
  }

  double most_slices = 1;

 private:
  double largest_peak_bytes(const tensor::OrderTrial& trial) const {
    double peak = 0;
    for (const tensor::order::Found& found : trial.orders()) peak = std::max(peak, found.cost.peak);
    return peak * (context.precision == Precision::Single ? 8 : 16);
  }
};

TEST_P(Networks, AmplitudesAndSubsystemsOfAnyGatesAgreeWithTheDenseEngine) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    const std::uint32_t width = 1 + random.below(8);
    expect_as_dense(width, random.gates(width, random.below(6 * width)),
                    {random_strings(random, 1 + random.below(2) * random.below(40), width),
                     {random.qubits(std::min(width, 2U), width), {}},
                     {random.qubits(1 + random.below(width), width)}});
  }
}

TEST_P(Networks, SlicesAddUpToTheSameAmplitudes) {
  for (const std::size_t strings : {1, 5, 200}) {
    RandomCircuits random(strings);
    most_slices = 1;
    expect_as_dense(16, layered_gates(random, 16, 9), {random_strings(random, strings, 16)}, true);
    EXPECT_GT(most_slices, 1);
  }
}

TEST_P(Networks, MoreAmplitudesThanOneBatchHoldsKeepTheirOrder) {
  RandomCircuits random(4);
  expect_as_dense(6, layered_gates(random, 6, 2),
                  {random_strings(random, tensor::most_amplitudes_at_once + 3, 6)});
}

TEST_P(Networks, ShardsSumToTheWholeAmplitudes) {
  RandomCircuits random(5);
  const std::vector<Gate> gates = layered_gates(random, 10, 5);
  const Region region{
      .num_qubits = 10,
      .gates = gates,
      .demand = {.small_outputs = std::make_shared<SmallDemand>(SmallDemand{random_strings(random, 3, 10)})}};
  const StateVector whole = contract(region).small_outputs.amplitudes;
  StateVector sum(whole.size());
  for (std::uint32_t index = 0; index < 3; ++index) {
    const StateVector part = contract(region, false, Shard{index, 3}).small_outputs.amplitudes;
    EXPECT_FALSE(states_agree(part, whole, tolerance));
    for (std::size_t place = 0; place < sum.size(); ++place) sum[place] += part[place];
  }
  EXPECT_TRUE(states_agree(sum, whole, tolerance));
}

TEST_P(Networks, ExpectationsAgreeWithTheDenseEngineSlicedAndNot) {
  for (const bool sliced : {false, true}) {
    RandomCircuits random(sliced ? 6 : 7);
    const std::uint32_t width = sliced ? 14 : 9;
    const std::vector<Gate> gates = sliced ? layered_gates(random, width, 6) : random.gates(width, 40);
    const auto observables = std::make_shared<ObservableSet>(
        sliced ? std::vector<Observable>{{{1, random_string(random, width, width)},
                                          {0.5, {{0, Axis::Y}, {5, Axis::X}}}}}
               : random_observables(random, width));
    const std::vector<double> expected =
        observables->sum(ReferenceState(dense_result(width, gates)).expectations(observables->strings()));
    const Execution found =
        contract({.num_qubits = width, .gates = gates, .demand = {.observables = observables}}, sliced);
    for (std::size_t index = 0; index < expected.size(); ++index)
      EXPECT_NEAR(found.expectations.at(index).value, expected[index], 10 * tolerance);
    EXPECT_EQ(most_slices > 1, sliced);
  }
}

TEST_P(Networks, ChannelsAndResetsAgreeWithADensityMatrix) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomCircuits random(seed);
    Circuit circuit;
    circuit.num_qubits = 4;
    circuit.num_bits = 3;
    for (int round = 0; round < 5; ++round) {
      for (const Gate& gate : random.gates(4, 3)) circuit.operations.emplace_back(gate);
      circuit.operations.push_back(round == 2 ? Operation(Reset{random.below(4)})
                                              : Operation(random_channel(random, 4)));
    }
    const Block dynamic = circuit.operations;
    const std::vector<Observable> observables{{{1, random_string(random, 4, 4)}},
                                              {{1, random_string(random, 4, 1)}}};
    const MixedReference unmeasured(circuit, {});
    const std::vector<Measure> measurements = measurements_of(random.qubits(3, 4));
    circuit.operations.insert(circuit.operations.end(), measurements.begin(), measurements.end());
    const Probabilities expected = MixedReference(circuit, std::vector<ReadoutError>(4)).probabilities();

    const Execution found =
        contract({.num_qubits = 4,
                  .num_bits = 3,
                  .dynamic = dynamic,
                  .measurements = measurements,
                  .demand = {.shots = 2000,
                             .probabilities = true,
                             .observables = std::make_shared<ObservableSet>(observables)}});
    EXPECT_TRUE(probabilities_agree(listed(found.probabilities), expected, tolerance));
    EXPECT_TRUE(counts_agree(counts_of(found.shots), expected));
    for (std::size_t index = 0; index < observables.size(); ++index)
      EXPECT_NEAR(found.expectations.at(index).value, unmeasured.expectation(observables[index]), tolerance);
  }
}

/// Six qubits are copied twice, so that the shots take several passes and most outcomes cannot occur.
TEST_P(Networks, ShotsInManyPassesFollowTheirProbabilities) {
  RandomCircuits random(8);
  std::vector<Gate> gates = layered_gates(random, 6, 3);
  Probabilities expected;
  ReferenceState state(dense_result(6, gates));
  for (const auto& [outcome, probability] : probabilities_of(state, first_qubits(6)))
    expected[fmt::format("{0}{0}{0}", outcome)] = probability;
  for (Qubit qubit = 6; qubit < 18; ++qubit) gates.push_back({GateKind::X, {qubit}, {{qubit - 6}}});
  // These interfere, and in the end change nothing.
  const std::vector<Gate> detour = layered_gates(random, 18, 1);
  for (const std::vector<Gate>& some : {detour, inverse(detour)})
    gates.insert(gates.end(), some.begin(), some.end());
  const std::vector<Measure> measurements = measurements_of(first_qubits(18));
  Region region{.num_qubits = 18,
                .num_bits = 18,
                .gates = gates,
                .measurements = measurements,
                .demand = {.shots = 1500}};
  EXPECT_TRUE(counts_agree(counts_of(contract(region).shots), expected));

  const Block dephasing{Channel{
      {0},
      nullptr,
      std::make_shared<std::vector<PauliTerm>>(std::vector<PauliTerm>{{0.5, {}}, {0.5, {{0, Axis::Z}}}})}};
  region.dynamic = dephasing;
  region.gates = region.gates.first(gates.size() - 2 * detour.size());
  EXPECT_TRUE(counts_agree(counts_of(contract(region).shots), expected));
}

/// A cluster state on a strip. Each amplitude is a sign times 2^(-n/2), which no float holds.
TEST_P(Networks, AmplitudesOfHundredsOfQubitsDoNotUnderflow) {
  constexpr std::uint32_t width = 400;
  constexpr std::uint32_t across = 4;
  RandomCircuits random(9);
  const ShotTable strings = random_strings(random, 4, width);
  std::vector<Gate> gates;
  StateVector signs(strings.shots(), 1);
  for (Qubit qubit = 0; qubit < width; ++qubit) gates.push_back({GateKind::H, {qubit}});
  for (Qubit qubit = across; qubit < width; ++qubit) {
    for (const Qubit other : {qubit - 1, qubit - across}) {
      gates.push_back({GateKind::Z, {qubit}, {{other}}});
      for (std::size_t row = 0; row < signs.size(); ++row)
        signs[row] *= get_bit(strings.row(row), qubit) && get_bit(strings.row(row), other) ? -1 : 1;
    }
    // These change nothing, but give the network indices to sum.
    if (qubit % 2 == 0)
      gates.insert(gates.end(),
                   {Gate{GateKind::RX, {qubit}, {}, {{1}}}, Gate{GateKind::RX, {qubit}, {}, {{-1}}}});
  }
  StateVector found =
      contract({.num_qubits = width,
                .gates = gates,
                .demand = {.small_outputs = std::make_shared<SmallDemand>(SmallDemand{strings})}})
          .small_outputs.amplitudes;
  for (Complex& amplitude : found) amplitude *= std::exp2(width / 2);
  EXPECT_TRUE(states_agree(found, signs, 10 * tolerance));
}

/// Weak rotations on a ladder, so that each 1 in a string makes its amplitude smaller.
TEST_P(Networks, AmplitudesOfUnlikeSizesAreEachAsPreciseAsAlone) {
  constexpr std::uint32_t width = 120;
  std::vector<Gate> gates;
  for (int layer = 0; layer < 3; ++layer) {
    for (Qubit qubit = 0; qubit < width; ++qubit)
      gates.push_back({GateKind::RY, {qubit}, {}, {{0.1 + 0.001 * qubit}}});
    for (Qubit qubit = 2; layer < 2 && qubit < width; ++qubit) {
      for (const Qubit other : {qubit - 1, qubit - 2})
        gates.push_back({GateKind::Phase, {qubit}, {{other}}, {{0.2}}});
    }
  }
  const auto amplitudes = [&](std::span<const std::uint32_t> counts_of_ones,
                              std::optional<Shard> shard = {}) {
    ShotTable strings(counts_of_ones.size(), width);
    for (std::size_t row = 0; row < strings.shots(); ++row) {
      for (Qubit qubit = 0; qubit < counts_of_ones[row]; ++qubit) set_bit(strings.row(row), qubit, true);
    }
    const Demand demand{.small_outputs = std::make_shared<SmallDemand>(SmallDemand{strings})};
    return contract({.num_qubits = width, .gates = gates, .demand = demand}, false, shard)
        .small_outputs.amplitudes;
  };
  const std::vector<std::uint32_t> counts{0, 1, 50, 90, width};
  const StateVector together = amplitudes(counts);
  StateVector in_slices(counts.size());
  for (std::uint32_t index = 0; index < 3; ++index)
    std::ranges::transform(in_slices, amplitudes(counts, Shard{index, 3}), in_slices.begin(), std::plus());
  EXPECT_LT(std::abs(together.back()), 1e-60 * std::abs(together.front()));
  for (std::size_t row = 0; row < counts.size(); ++row) {
    const Complex alone = amplitudes(std::span(counts).subspan(row, 1)).front();
    EXPECT_TRUE(states_agree({together[row] / alone, in_slices[row] / alone}, {1, 1}, 10 * tolerance)) << row;
  }
}

/// A cat state with each qubit turned. Where half of a string is ones, the two branches part by more than a
/// float's range along the chain, and then meet again.
TEST_P(Networks, BranchesOfUnlikeSizesAreBothKept) {
  for (const auto& [width, angle] :
       {std::pair{40U, 0.01}, {72U, 0.1}, {100U, 0.2}, {400U, 1.0}, {240U, 0.01}}) {
    SCOPED_TRACE(width);
    std::vector<Gate> gates{{GateKind::H, {0}}};
    for (Qubit qubit = 1; qubit < width; ++qubit) gates.push_back({GateKind::X, {qubit}, {{qubit - 1}}});
    for (Qubit qubit = 0; qubit < width; ++qubit) gates.push_back({GateKind::RY, {qubit}, {}, {{angle}}});
    ShotTable strings(3, width);
    for (Qubit qubit = 0; qubit < width; ++qubit) set_bit(strings.row(2 * qubit / width), qubit, true);
    const Region region{.num_qubits = width,
                        .gates = gates,
                        .demand = {.small_outputs = std::make_shared<SmallDemand>(SmallDemand{strings})}};
    const double halved = std::numbers::sqrt2 * std::pow(std::sin(angle) / 2, width / 2);
    const double zeros =
        (std::pow(std::cos(angle / 2), width) + std::pow(std::sin(angle / 2), width)) / std::numbers::sqrt2;
    const StateVector whole = contract(region).small_outputs.amplitudes;
    StateVector in_slices(3);
    for (std::uint32_t index = 0; index < 2; ++index) {
      std::ranges::transform(in_slices, contract(region, false, Shard{index, 2}).small_outputs.amplitudes,
                             in_slices.begin(), std::plus());
    }
    for (const StateVector& found : {whole, in_slices})
      EXPECT_TRUE(
          states_agree({found[0] / halved, found[1] / halved, found[2] / zeros}, {1, 1, 1}, tolerance));
  }
}

/// Half of the shots are all zeros, and each of the others has a chance of 2^-width.
TEST_P(Networks, ShotsOfUnlikeChancesDoNotUnderflow) {
  const Block dephasing{Channel{
      {0},
      nullptr,
      std::make_shared<std::vector<PauliTerm>>(std::vector<PauliTerm>{{0.5, {}}, {0.5, {{0, Axis::Z}}}})}};
  for (const bool noisy : {false, true}) {
    const std::uint32_t width = noisy ? 170 : 330;
    std::vector<Gate> gates{{GateKind::H, {0}}};
    for (Qubit qubit = 1; qubit < width; ++qubit) gates.push_back({GateKind::H, {qubit}, {{0}}});
    const std::vector<Measure> measurements = measurements_of(first_qubits(width));
    const ShotTable shots = contract({.num_qubits = width,
                                      .num_bits = width,
                                      .gates = gates,
                                      .dynamic = std::span(dephasing).first(noisy ? 1 : 0),
                                      .measurements = measurements,
                                      .demand = {.shots = 16}})
                                .shots;
    Counts last_bits;
    for (std::size_t shot = 0; shot < shots.shots(); ++shot) {
      for (Qubit qubit = width - 16; qubit < width; ++qubit) {
        const bool bit = get_bit(shots.row(shot), qubit);
        if (get_bit(shots.row(shot), 0)) {
          ++last_bits[bit ? "1" : "0"];
        } else {
          EXPECT_FALSE(bit);
        }
      }
    }
    EXPECT_GT(last_bits["0"], 16);
    EXPECT_LT(last_bits["0"] + last_bits["1"], 16 * shots.shots());
    EXPECT_TRUE(counts_agree(last_bits, {{"0", 0.5}, {"1", 0.5}}));
  }
}

TEST_P(Networks, NoBitDependsOnTheThreads) {
  RandomCircuits random(10);
  const std::vector<Gate> gates = layered_gates(random, 16, 8);
  const Region region{
      .num_qubits = 16,
      .gates = gates,
      .demand = {.small_outputs = std::make_shared<SmallDemand>(SmallDemand{random_strings(random, 9, 16)})}};
  context.threads = 1;
  const StateVector alone = contract(region).small_outputs.amplitudes;
  context.threads = 3;
  EXPECT_EQ(contract(region).small_outputs.amplitudes, alone);
}

TEST_P(Networks, RowsAtSpecialAnglesKeepTheOrderAndAreRight) {
  constexpr std::uint32_t width = 9;
  std::vector<Gate> gates;
  for (int layer = 0; layer < 3; ++layer) {
    for (Qubit qubit = 0; qubit < width; ++qubit) gates.push_back({GateKind::RX, {qubit}, {}, {{0.4}}});
    for (Qubit qubit = 0; qubit < width; ++qubit)
      gates.push_back({GateKind::RZZ, {qubit, (qubit + 1) % width}, {}, {{0.4}}});
    gates.push_back({GateKind::RXX, {0, 4}, {}, {{0.4}}});
  }
  const auto observables =
      std::make_shared<ObservableSet>(std::vector<Observable>{{{1, {{2, Axis::Z}, {4, Axis::Z}}}}});
  const Region region{.num_qubits = width, .gates = gates, .demand = {.observables = observables}};
  const std::unique_ptr<Program> program = tensor::engine().prepare(region, context);
  std::uint64_t searches = 0;
  for (const double angle : {0.7, 0.0, std::numbers::pi / 2, std::numbers::pi}) {
    const Binding row{.bind = [angle](Gate& gate) { gate.angles.front().value = angle; }};
    const double found =
        program->run({&row, 1}, request_for(region.demand), {}).front().expectations.at(0).value;
    std::ranges::for_each(gates, row.bind);
    EXPECT_NEAR(found,
                ReferenceState(dense_result(width, gates)).expectations(observables->strings()).front(),
                tolerance);
    if (searches == 0) searches = tensor::searches_made();
    EXPECT_EQ(tensor::searches_made(), searches) << angle;
  }
}

INSTANTIATE_TEST_SUITE_P(On, Networks, Networks::all(), Networks::name);

TEST(Cones, CommutingGatesBeyondTheObservedQubitsCancel) {
  const auto indices_for = [](std::uint32_t width) {
    std::vector<Gate> gates;
    for (int layer = 0; layer < 3; ++layer) {
      for (Qubit qubit = 0; qubit < width; ++qubit) gates.push_back({GateKind::RX, {qubit}, {}, {{0.4}}});
      // In this order a plain cone would take in the whole chain.
      for (Qubit qubit = width - 1; qubit > 0; --qubit) {
        const Gate cx{GateKind::X, {qubit}, {{qubit - 1}}};
        gates.insert(gates.end(), {cx, Gate{GateKind::RZ, {qubit}, {}, {{0.3}}}, cx});
      }
    }
    const tensor::Elements elements = tensor::elements_of({.num_qubits = width, .gates = gates});
    return tensor::network_of(elements, {true, elements.list.size(), {{0, tensor::Reading::X}}})
        .graph.bits.size();
  };
  EXPECT_EQ(indices_for(40), indices_for(4));
}

TEST(Elements, GatesTakeTheFewestIndices) {
  const auto sizes_for = [](const Gate& gate) {
    const tensor::Elements elements = tensor::elements_of({.num_qubits = 4, .gates = {&gate, 1}});
    std::vector<std::size_t> sizes;
    for (const tensor::Element& element : elements.list) {
      for (const tensor::SmallTensor& each : element.tensors) sizes.push_back(each.indices.size());
    }
    return sizes;
  };
  using Sizes = std::vector<std::size_t>;
  EXPECT_EQ(sizes_for({GateKind::Swap, {0, 1}}), Sizes());
  EXPECT_EQ(sizes_for({GateKind::RZZ, {0, 1}, {}, {{0.3}}}), Sizes{2});
  EXPECT_EQ(sizes_for({GateKind::ISwap, {0, 1}}), Sizes{2});
  EXPECT_EQ(sizes_for({GateKind::X, {0}, {{1}}}), Sizes{3});
  EXPECT_EQ(sizes_for({GateKind::RXX, {0, 1}, {}, {{0.3}}}), (Sizes{3, 3}));
  EXPECT_EQ(sizes_for({GateKind::Z, {0}, {{1}, {2}, {3}}}), (Sizes{3, 3, 2}));
}

}  // namespace
}  // namespace psifos::test
