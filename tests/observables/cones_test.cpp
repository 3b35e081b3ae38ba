#include <cmath>

#include "circuit/observable_set.hpp"
#include "observables/expected.hpp"
#include "plan/jobs.hpp"
#include "plan/layout.hpp"
#include "plan/light_cone.hpp"
#include "plan/share_observables.hpp"

namespace psifos::test {
namespace {

using Cones = Planner;
using ::testing::ElementsAre;

plan::Part part_of(const Circuit& circuit) {
  plan::Part part;
  for (Qubit qubit = 0; qubit < circuit.num_qubits; ++qubit) part.qubits.push_back(qubit);
  part.num_bits = circuit.num_bits;
  for (const Operation& operation : circuit.operations) {
    if (std::holds_alternative<Gate>(operation) && part.dynamic.empty()) {
      part.gates.push_back(std::get<Gate>(operation));
    } else if (!std::holds_alternative<CallEnd>(operation)) {
      part.dynamic.push_back(operation);
    }
  }
  return part;
}

std::vector<double> reference_on(const plan::Part& part, std::span<const Observable> observables) {
  Circuit circuit = empty_circuit(part.num_qubits());
  circuit.num_bits = part.num_bits;
  append(circuit, part.gates);
  circuit.operations.insert(circuit.operations.end(), part.dynamic.begin(), part.dynamic.end());
  return reference_expectations(circuit, observables);
}

std::vector<Qubit> cone_of(const std::string& gates, PauliFactor factor) {
  const plan::Part part = part_of(qasm("qreg q[5]; creg c[1];" + gates));
  return plan::LightCones(part).qubits_of_each({&factor, 1}).front();
}

/// Gates that often commute, on neighbours in a line.
std::vector<Gate> local_gates(RandomCircuits& random, std::uint32_t num_qubits, int count) {
  using enum GateKind;
  std::vector<Gate> gates;
  for (int index = 0; index < count; ++index) {
    const Qubit first = random.below(num_qubits - 3);
    const std::uint32_t kind = random.below(8);
    std::vector<Gate> some =
        kind == 0   ? random.gates(4, 1)
        : kind <= 2 ? random.gates(2, 1, {.kinds = {RZ, RZZ, Z, X, H, RXX, Swap}, .powers = false})
                    : random.gates(2, 1, {.kinds = {RX, RY, RZ, H, S, RZZ}, .max_controls = 0});
    if (kind == 7) {
      const Gate cx{.kind = X, .targets = {1}, .controls = {{0}}};
      some = {cx, some.front(), cx};
    }
    for (Gate& gate : some) {
      for_each_qubit(gate, [&](Qubit& qubit) { qubit += first; });
      gates.push_back(gate);
    }
  }
  return gates;
}

TEST_F(Cones, ADeepCircuitIsTracedOnlyIfItsEndLeavesAFactorNarrow) {
  Circuit circuit = empty_circuit(12);
  append(circuit, {{GateKind::RY, {0}, {}, {{0.3}}}});
  for (int layer = 0; layer < 800; ++layer) {
    for (Qubit qubit = 1; qubit < 12; ++qubit)
      append(circuit,
             {{GateKind::U, {qubit}, {}, {{0.3}, {0.4}, {0.5}}}, {GateKind::X, {qubit}, {{qubit - 1}}}});
  }
  append(circuit, {{GateKind::H, {11}, {{10}}}});
  const auto first_part = [&](PauliFactor factor) {
    plan::Part whole = part_of(circuit);
    whole.demand.observables = std::make_shared<ObservableSet>(std::vector<Observable>{{{1, {factor}}}});
    return plan::layouts_for(std::move(whole), {}, nullptr).front().parts.front();
  };
  EXPECT_EQ(first_part({0, Axis::Z}).gates.size(), 1);
  EXPECT_EQ(first_part({5, Axis::X}).num_qubits(), 12);
}

TEST_F(Cones, PassOverGatesThatCommute) {
  const std::string couplings = "rzz(1) q[3],q[4]; rzz(1) q[2],q[3]; rzz(1) q[1],q[2]; rzz(1) q[0],q[1];";
  EXPECT_THAT(cone_of(couplings, {0, Axis::Z}), ElementsAre(0));
  EXPECT_THAT(cone_of(couplings, {0, Axis::X}), ElementsAre(0, 1));
  EXPECT_THAT(cone_of(couplings + "h q;", {0, Axis::X}), ElementsAre(0));
  EXPECT_THAT(cone_of(couplings + "rx(1) q;" + couplings, {0, Axis::X}), ElementsAre(0, 1, 2));
  EXPECT_THAT(cone_of("cx q[1],q[0]; cx q[2],q[0];", {0, Axis::X}), ElementsAre(0));
  EXPECT_THAT(cone_of("c3x q[0],q[1],q[2],q[3];", {0, Axis::Z}), ElementsAre(0));
  EXPECT_THAT(cone_of("cx q[2],q[1]; rz(1) q[1]; cx q[2],q[1]; cx q[1],q[0]; rz(1) q[0]; cx q[1],q[0];",
                      {0, Axis::X}),
              ElementsAre(0, 1));
  EXPECT_THAT(cone_of("cx q[1],q[0]; rz(1) q[0]; cx q[1],q[0];", {0, Axis::Z}), ElementsAre(0));
}

TEST_F(Cones, FollowClassicalBitsAndEndAtResets) {
  EXPECT_THAT(cone_of("cx q[4],q[3]; measure q[3]->c[0]; if(c==1) x q[0];", {0, Axis::Z}),
              ElementsAre(0, 3, 4));
  EXPECT_THAT(cone_of("cx q[1],q[0]; reset q[0];", {0, Axis::Z}), ElementsAre(0));
}

TEST_F(Cones, KeepEveryExpectation) {
  std::size_t dropped = 0;
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    RandomCircuits random(seed);
    Circuit circuit = seed % 3 == 2 ? random.dynamic_circuit(6, 15, 3) : empty_circuit(6);
    while (!circuit.operations.empty() && std::holds_alternative<Measure>(circuit.operations.back()))
      circuit.operations.pop_back();
    for (Qubit qubit = 0; qubit < 6; ++qubit) {
      append(circuit, {{.kind = GateKind::U, .targets = {qubit}, .angles = {{0.7}, {random.angle()}, {0}}}});
    }
    for (int round = 0; round < 3; ++round) {
      append(circuit, local_gates(random, 6, 5));
      if (seed % 3 == 1) circuit.operations.emplace_back(random_channel(random, 6));
    }
    const plan::Part whole = part_of(circuit);
    const PauliString string = random_string(random, 6, 2);
    const plan::Part cone = plan::LightCones(whole).parts_for({&string, 1}).front();
    std::vector<Observable> observables{{{1, string}}};
    const double expected = reference_expectations(circuit, observables).front();
    for (PauliFactor& factor : observables[0][0].string) {
      factor.qubit = static_cast<Qubit>(std::ranges::find(cone.qubits, factor.qubit) - cone.qubits.begin());
    }
    EXPECT_NEAR(reference_on(cone, observables).front(), expected, 1e-10) << seed;
    dropped += circuit.operations.size() - cone.gates.size() - cone.dynamic.size();
  }
  EXPECT_GT(dropped, 1500);
}

TEST_F(Cones, CoverSumsOfLocalAndDistantFactors) {
  int covered = 0;
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    RandomCircuits random(seed);
    Circuit circuit = empty_circuit(40);
    for (Qubit layer = 0; layer < 2; ++layer) {
      for (Qubit qubit = layer; qubit + 1 < 40; qubit += 2) append(circuit, volume(random, 2, 1, qubit));
    }
    append(circuit, local_gates(random, 40, 10));
    std::vector<Observable> observables(2, {{0.5, {}}});
    for (std::size_t term = 0; term < 60; ++term)
      observables[term % 2].push_back({random.angle(), random_string(random, 40, 2)});
    plan::Part whole = part_of(circuit);
    whole.demand.observables = std::make_shared<ObservableSet>(observables);
    const std::vector<plan::Layout> layouts = plan::layouts_for(whole, {}, nullptr);
    covered += static_cast<int>(layouts.size()) - 1;

    Result assembled;
    std::vector<std::vector<Expectation>> results;
    for (const plan::Part& part : layouts.back().parts) {
      const ObservableSet& set = *part.demand.observables;
      std::vector<Observable> strings;
      for (const PauliString& string : set.strings()) strings.push_back({{1, string}});
      ASSERT_LE(part.num_qubits(), 20);
      results.emplace_back();
      for (const double value : set.sum(reference_on(part, strings))) results.back().push_back({value});
    }
    assembled.only_row().expectations = layouts.back().assembly.assemble(results);
    options.engine = "mps";
    EXPECT_TRUE(has_exactly(assembled, values_in(run_observing(circuit, options, observables)))) << seed;
  }
  EXPECT_EQ(covered, 12);
}

/// One round of QAOA on a graph of 200 vertices with six distant neighbours each, and no triangle.
Circuit wide_qaoa(double coupling, double mixing) {
  Circuit circuit = empty_circuit(200);
  for (Qubit qubit = 0; qubit < 200; ++qubit) append(circuit, {{GateKind::H, {qubit}}});
  for (const Qubit distance : {1U, 13U, 57U}) {
    for (Qubit qubit = 0; qubit < 200; ++qubit) {
      const Gate cx{.kind = GateKind::X, .targets = {qubit}, .controls = {{(qubit + distance) % 200}}};
      append(circuit, {cx, {.kind = GateKind::RZ, .targets = {qubit}, .angles = {{coupling}}}, cx});
    }
  }
  for (Qubit qubit = 0; qubit < 200; ++qubit)
    append(circuit, {{.kind = GateKind::RX, .targets = {qubit}, .angles = {{mixing}}}});
  return circuit;
}

TEST_F(Cones, MakeALocalObservableOfAWideCircuitSmall) {
  Circuit circuit = wide_qaoa(0.4, 0.7);
  const double edge = std::sin(1.4) * std::sin(0.4) * std::pow(std::cos(0.4), 5);
  options.observables = {"Z5 Z18"};
  const Result one = run(circuit, options);
  EXPECT_TRUE(has_exactly(one, {edge}));
  EXPECT_EQ(one.plan.regions.at(0).qubits.size(), 12);

  options.observables = {""};
  for (int qubit = 0; qubit < 200; ++qubit) {
    options.observables[0] += "+Z" + std::to_string(qubit) + " Z" + std::to_string((qubit + 57) % 200);
  }
  options.memory_limit = 64 << 20;
  EXPECT_TRUE(has_exactly(run(circuit, options), {200 * edge}));

  // With shots, no one engine can do it all.
  circuit.operations.emplace_back(Measure{0, 0});
  options.shots = 100;
  const Result both = run(circuit, options);
  EXPECT_TRUE(has_exactly(both, {200 * edge}));
  EXPECT_EQ(both.plan.strategy, "cones");
  EXPECT_EQ(counts_in(both).size(), 2);
}

TEST_F(Cones, ManyPartsNeedNoMoreMemoryThanAFew) {
  constexpr Qubit length = 30;
  constexpr Qubit chains = 24;
  const auto observe = [&](Qubit count) {
    Circuit circuit = empty_circuit(count * length);
    std::vector<Observable> observables(1);
    for (Qubit first = 0; first < circuit.num_qubits; first += length) {
      RandomCircuits random(1);
      for (Qubit layer = 0; layer < 4; ++layer) {
        for (Qubit qubit = layer % 2; qubit + 1 < length; qubit += 2)
          append(circuit, volume(random, 2, 1, first + qubit));
      }
      PauliTerm& term = observables[0].emplace_back(PauliTerm{1e4, {}});
      for (Qubit qubit = 0; qubit < length; qubit += 3) term.string.push_back({first + qubit, Axis::Z});
    }
    return run_observing(circuit, options, observables);
  };
  options.memory_limit = 2 << 20;
  const Result one = observe(1);
  EXPECT_GT(chains * one.plan.host_bytes, 2 << 20);
  EXPECT_TRUE(has_exactly(observe(chains), {chains * values_in(one).at(0)}));
}

TEST_F(Cones, ErrorsOfIndependentPartsCombine) {
  std::vector<plan::Part> parts(2);
  parts[0].qubits = {0};
  parts[1].qubits = {1};
  const PauliFactor first{0, Axis::Z};
  const PauliFactor second{1, Axis::Z};
  const auto error_of = [&](const Observable& observable, ErrorKind kind) {
    const std::vector<std::vector<Expectation>> results{{{0.5, 0.03, kind}}, {{-0.25, 0.04, kind}}};
    const Expectation total =
        plan::share_observables(ObservableSet({&observable, 1}), parts).assemble(results).front();
    EXPECT_EQ(total.error_kind, kind);
    return total.error;
  };
  EXPECT_NEAR(error_of({{1, {first}}, {1, {second}}}, ErrorKind::Bound), 0.07, 1e-15);
  EXPECT_NEAR(error_of({{1, {first}}, {1, {second}}}, ErrorKind::StandardError), 0.05, 1e-15);
  EXPECT_NEAR(error_of({{2, {first, second}}}, ErrorKind::Bound), 2 * (0.53 * 0.29 - 0.125), 1e-15);
}

}  // namespace
}  // namespace psifos::test
