// What caps do to a plan, and the caps that a refusal offers.

#include "machine/hardware.hpp"
#include "plan/calibration.hpp"
#include "plan/jobs.hpp"

namespace psifos::test {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Capped : public Planner {
 protected:
  Capped() { options.memory_limit = 8 << 20; }

  /// Layers of general gates along a line.
  static Circuit line(std::uint32_t num_qubits, int layers) {
    RandomCircuits random(1);
    Circuit circuit = empty_circuit(num_qubits);
    for (int layer = 0; layer < layers; ++layer) {
      for (Qubit qubit = layer % 2; qubit + 1 < num_qubits; qubit += 2)
        append(circuit, volume(random, 2, 1, qubit));
    }
    return circuit;
  }

  /// Short steps of the transverse-field Ising model on a square.
  static Circuit lattice(std::uint32_t side, int steps) {
    Circuit circuit = empty_circuit(side * side);
    for (int step = 0; step < steps; ++step) {
      for (Qubit qubit = 0; qubit < side * side; ++qubit) {
        for (const Qubit other : {qubit % side + 1 < side ? qubit + 1 : side * side, qubit + side}) {
          if (other < side * side) append(circuit, {{GateKind::RZZ, {qubit, other}, {}, {{0.1}}}});
        }
      }
      for (Qubit qubit = 0; qubit < side * side; ++qubit)
        append(circuit, {{GateKind::RX, {qubit}, {}, {{0.15}}}});
    }
    return circuit;
  }

  static std::string on_every_qubit(int num_qubits) {
    std::string string = "Z0";
    for (int qubit = 1; qubit < num_qubits; ++qubit) string += " Z" + std::to_string(qubit);
    return string;
  }

  /// The last line of the refusal.
  std::string advice_on(const Circuit& circuit, decltype(&run) perform = explain) const {
    try {
      perform(circuit, options, {}, {});
    } catch (const LimitError& error) {
      const std::string message = error.what();
      return message.substr(message.rfind('\n') + 1);
    }
    ADD_FAILURE() << "it was not refused";
    return "";
  }

  /// Zero if the flag is not offered.
  static std::uint64_t offered(const std::string& advice, const std::string& flag) {
    const std::size_t place = advice.find(flag + " ");
    return place == std::string::npos ? 0 : std::stoull(advice.substr(place + flag.size()));
  }
};

TEST_F(Capped, ABondCapGivesAPlanWhereTheStateWouldRunAway) {
  const Circuit circuit = line(50, 40);
  EXPECT_THAT([&] { explain(circuit, options); },
              fails_with<LimitError>("mps on cpu: in its trial the state grew"));
  options.max_bond = {8};
  const Result result = run(circuit, options);
  EXPECT_THAT(engines_in(result), ElementsAre("mps"));
  EXPECT_FALSE(result.only_row().exact());
  EXPECT_EQ(result.only_row().truncation.max_bond, 8U);
}

TEST_F(Capped, TheRangeOfAnUnfinishedTrialEndsAtItsCap) {
  options.memory_limit = 1 << 30;
  options.engine = "mps";
  options.max_bond = {64};
  const plan::Report report = explain(line(50, 150), options).plan;
  ASSERT_THAT(report.notes, Contains(HasSubstr("how near its cap")));
  EXPECT_LE(report.most_seconds, 2.5 * report.estimated_seconds);
  EXPECT_LE(report.most_host_bytes, 8 * 50 * 32 * 64 * 64);
}

TEST_F(Capped, ACutoffOnALatticeGoesToPauliPropagation) {
  options.observables = {"Z27 Z28"};
  options.cutoff = {1e-4};
  const Result result = run(lattice(8, 12), options);
  EXPECT_THAT(engines_in(result), ElementsAre("pauli"));
  EXPECT_FALSE(result.only_row().exact());
}

TEST_F(Capped, ACutoffGoesToTheMpsWhereBondsAreCappedOrStringsRunAway) {
  options.observables = {"Z27 Z28"};
  options.cutoff = {1e-4};
  options.max_bond = {4};
  EXPECT_THAT(engines_in(explain(lattice(8, 12), options)), ElementsAre("mps"));

  options.max_bond = {};
  options.cutoff = {1e-9};
  options.observables = {on_every_qubit(60)};
  Circuit weak = empty_circuit(60);
  for (int step = 0; step < 20; ++step) {
    for (Qubit qubit = 0; qubit < 60; ++qubit) append(weak, {{GateKind::RX, {qubit}, {}, {{0.1}}}});
    for (Qubit qubit = 0; qubit < 59; ++qubit)
      append(weak, {{GateKind::RZZ, {qubit, qubit + 1}, {}, {{0.1}}}});
  }
  EXPECT_THAT(engines_in(explain(weak, options)), ElementsAre("mps"));
}

TEST_F(Capped, AnMpsThatDropsNothingIsPreferredUnderACutoff) {
  options.observables = {on_every_qubit(60)};
  options.cutoff = {1e-15};
  const Result result = run(line(60, 2), options);
  EXPECT_THAT(engines_in(result), ElementsAre("mps"));
  EXPECT_TRUE(result.only_row().exact());
}

TEST_F(Capped, AnExactWayThatIsAboutAsCheapIsPreferred) {
  options.max_bond = {2};
  options.max_terms = {4};
  options.observables = {"Z7 Z8"};
  options.shots = 100;
  const Circuit circuit = line(16, 20);
  EXPECT_TRUE(run(circuit, options).only_row().exact());
  options.engine = "mps";
  EXPECT_FALSE(run(circuit, options).only_row().exact());
}

TEST_F(Capped, AWideCircuitThatAnotherEngineRunsCheaplyStaysExact) {
  RandomCircuits random(2);
  Circuit circuit = empty_circuit(70);
  append(circuit, volume(random, 10, 3));
  append(circuit, random.gates(70, 3000, {.kinds = {GateKind::X}, .max_controls = 2, .powers = false}));
  options.max_bond = {4};
  const Result result = run(circuit, options);
  EXPECT_THAT(engines_in(result), ElementsAre("sparse"));
  EXPECT_TRUE(result.only_row().exact());
}

TEST_F(Capped, ACapForAnotherEngineChangesNothing) {
  const Circuit shallow = line(60, 3);
  const Result exact = run(shallow, options);
  options.max_terms = {2};
  const Result result = run(shallow, options);
  EXPECT_THAT(engines_in(result), ElementsAre("mps"));
  EXPECT_TRUE(result.only_row().exact());
  EXPECT_EQ(result.only_row().shots, exact.only_row().shots);
  EXPECT_GT(offered(advice_on(line(50, 40)), "--max-bond"), 0U);
}

TEST_F(Capped, ThreadsChangeNeitherTheEngineNorTheValue) {
  options.observables = {"Z20"};
  options.max_bond = {16};
  const Circuit circuit = line(40, 24);
  options.threads = 1;
  const Result first = run(circuit, options);
  options.threads = 3;
  const Result second = run(circuit, options);
  EXPECT_EQ(engines_in(second), engines_in(first));
  EXPECT_EQ(second.only_row().expectations.at(0).value, first.only_row().expectations.at(0).value);
}

TEST_F(Capped, EachCapThatIsOfferedRunsWithinTheMemory) {
  options.memory_limit = 4 << 20;
  options.observables = {"Z17 Z18"};
  const Circuit circuit = line(36, 30);
  const std::string advice = advice_on(circuit);
  options.max_bond = {offered(advice, "--max-bond")};
  ASSERT_GT(options.max_bond[0], 2U) << advice;
  EXPECT_EQ(run(circuit, options).only_row().truncation.max_bond, options.max_bond[0]);

  options.max_bond = {};
  options.max_terms = {offered(advice, "--max-terms")};
  ASSERT_GT(options.max_terms[0], 0U) << advice;
  EXPECT_THAT(engines_in(run(circuit, options)), Each("pauli"));
}

TEST_F(Capped, TheOfferFollowsTheLimitsAndACapThatWasTooHigh) {
  const Circuit circuit = line(50, 40);
  const std::uint64_t roomy = offered(advice_on(circuit), "--max-bond");
  options.max_bond = {1 << 20};
  EXPECT_EQ(offered(advice_on(circuit), "--max-bond"), roomy);

  options.max_bond = {};
  // Slow rates make a long limit tight, so that no clock decides.
  const plan::Calibration slow{
      .host = plan::built_in_host_rates(1), .cards = {}, .engine_factors = {{"mps", 1e4}, {"sparse", 1e4}}};
  plan::save_calibration(plan::calibration_key(machine::host(), machine::host().threads), slow);
  options.time_limit = 1000;
  options.max_bond = {offered(advice_on(circuit), "--max-bond")};
  EXPECT_LT(options.max_bond[0], roomy);
  EXPECT_LT(explain(circuit, options).plan.estimated_seconds, 1000);
}

TEST_F(Capped, ANoisyCircuitIsOfferedACapForAllItsTrajectories) {
  Circuit circuit = line(40, 30);
  circuit.labels = {"", "cx"};
  for (Operation& operation : circuit.operations) {
    if (auto* gate = std::get_if<Gate>(&operation); gate != nullptr && !gate->controls.empty())
      gate->label = 1;
  }
  options.noise_path =
      folder.write("noise.json", R"({"gates": [{"on": ["cx"], "channel": "depolarizing", "p": 0.01}]})");
  options.memory_limit = 4 << 20;
  // So little is seen of its growth that it is refused only once it has filled the memory.
  options.shots = 10'000;
  const std::uint64_t for_many = offered(advice_on(circuit, run), "--max-bond");
  options.shots = 3;
  options.max_bond = {offered(advice_on(circuit, run), "--max-bond")};
  EXPECT_LT(for_many, options.max_bond[0]);
  EXPECT_EQ(run(circuit, options).only_row().truncation.max_bond, options.max_bond[0]);
}

TEST_F(Capped, NoCapIsOfferedThatCannotHelp) {
  const Circuit circuit = line(50, 40);
  EXPECT_THAT(advice_on(circuit), Not(HasSubstr("--max-terms")));
  options.probabilities = true;
  EXPECT_THAT(advice_on(circuit), Not(HasSubstr("--max-")));
  options.probabilities = false;
  options.engine = "dense";
  EXPECT_THAT(advice_on(circuit), Not(HasSubstr("--max-")));
}

}  // namespace
}  // namespace psifos::test
