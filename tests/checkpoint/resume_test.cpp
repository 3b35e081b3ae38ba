#include <filesystem>
#include <set>

#include "api/run.hpp"
#include "checkpoint/contents.hpp"
#include "checkpoint/pace.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/engine.hpp"
#include "engines/pauli/propagator.hpp"
#include "engines/registry.hpp"
#include "execute/growing_state.hpp"
#include "formats/observables.hpp"
#include "machine/hardware.hpp"
#include "plan/jobs.hpp"
#include "plan/spaces.hpp"
#include "support/ladders.hpp"

namespace psifos::test {
namespace {

namespace fs = std::filesystem;
using ::testing::DoubleNear;
using ::testing::Pointwise;

/// Every number of a result.
struct Numbers {
  std::vector<std::uint64_t> words;
  std::vector<double> reals;

  bool operator==(const Numbers&) const = default;

  void add(const Outputs& outputs) {
    for (std::size_t shot = 0; outputs.shots && shot < outputs.shots->shots(); ++shot)
      words.insert(words.end(), outputs.shots->row(shot).begin(), outputs.shots->row(shot).end());
    for (std::size_t index = 0; outputs.probabilities && index < outputs.probabilities->size(); ++index) {
      words.push_back(outputs.probabilities->outcome(index)[0]);
      reals.push_back(outputs.probabilities->weight(index));
    }
    for (const Expectation& each : outputs.expectations) {
      reals.insert(reals.end(), {each.value, each.error});
      reals.insert(reals.end(), each.gradient.begin(), each.gradient.end());
    }
    reals.insert(reals.end(), {outputs.truncation_error, outputs.sampling_error.value_or(0)});
  }
};

class Resume : public Planner {
 protected:
  Resume() {
    options.threads = 1;
    request.embedded.hardware = &hardware;
  }

  fs::path file() const { return folder.path() / "saved" / "job.checkpoint"; }

  /// Empty if the run stopped. It asks for that at poll number `stop_at`.
  std::optional<Numbers> attempt(const Options& chosen, std::size_t stop_at = SIZE_MAX) {
    Callbacks callbacks;
    callbacks.warning = [](const std::string& message) { ADD_FAILURE() << message; };
    callbacks.stop_requested = [&] { return polls++ == stop_at; };
    polls = 0;
    Numbers numbers;
    RunRequest given = request;
    if (wants_amplitudes) {
      given.embedded.final_state = [&](State& state) {
        for (const Complex z : amplitudes_of(state))
          numbers.reals.insert(numbers.reals.end(), {z.real(), z.imag()});
      };
    }
    try {
      last = run(circuit, chosen, callbacks, given);
    } catch (const Stopped&) {
      return std::nullopt;
    }
    for (const Row& point : last.rows) numbers.add(point);
    return numbers;
  }

  Numbers finish(const Options& chosen) { return attempt(chosen).value_or(Numbers()); }

  Options saving(std::optional<double> time_limit = {}) const {
    Options chosen = options;
    chosen.checkpoint_path = file().parent_path().string();
    chosen.time_limit = time_limit;
    return chosen;
  }

  /// Stops once, at polls all over the run; and then again and again, as soon as there is any progress.
  void expect_same_bits(std::size_t least_stops, std::size_t places = 6) {
    const Numbers unbroken = finish(options);
    ASSERT_TRUE(finish(saving()) == unbroken);
    const std::size_t all_polls = polls;
    for (std::size_t stop_at = 0; stop_at < all_polls; stop_at += all_polls / places + 1) {
      if (attempt(saving(), stop_at)) continue;
      ASSERT_TRUE(finish(saving()) == unbroken) << "after poll " << stop_at << " of " << all_polls;
    }
    std::size_t stops = 0;
    std::optional<Numbers> found;
    while (!(found = attempt(saving(at_once)))) ASSERT_LT(++stops, 2000U) << "it makes no progress";
    EXPECT_TRUE(found == unbroken) << "after " << stops << " stops";
    EXPECT_GE(stops, least_stops);
    EXPECT_TRUE(fs::is_empty(file().parent_path()));
  }

  /// Stops again and again, and resumes with the other of two caches. From 17 qubits on, their tiles differ.
  void expect_same_on_other_schedules() {
    constexpr std::uint64_t small_cache = 64 << 10;
    hardware.host.l2_bytes = small_cache;
    const Numbers unbroken = finish(options);
    int stops = 0;
    std::optional<Numbers> found;
    while (!(found = attempt(saving(at_once)))) {
      ASSERT_LT(++stops, 2000);
      options.threads = 1 + stops % 4 / 3;
      hardware.host.l2_bytes = small_cache << (stops % 2);
    }
    options.threads = 1;
    EXPECT_TRUE(found.value_or(Numbers()).words == unbroken.words);
    EXPECT_THAT(found.value_or(Numbers()).reals, Pointwise(DoubleNear(1e-12), unbroken.reals));
    EXPECT_FALSE(found == unbroken) << "the schedules were meant to round differently";
  }

  void add_noise() {
    options.noise_path = folder.write("noise.json", R"({"gates": [
        {"on": ["cx"], "channel": "depolarizing", "p": 0.02}], "readout": [{"p01": 0.1, "p10": 0.05}]})");
  }

  static constexpr double at_once = 1e-9;
  machine::Hardware hardware = machine::hardware_for(options);
  Circuit circuit;
  RunRequest request;
  bool wants_amplitudes = false;
  std::size_t polls = 0;
  Result last;
};

Circuit qasm3(const std::string& body) {
  return parse_qasm("OPENQASM 3; include \"stdgates.inc\";" + body, "test.qasm");
}

/// Layers of rotations by `angle`, and of CX between neighbours, on the first `width` qubits of q.
std::string layers(int width, int depth, const std::string& angle = "0.4") {
  return "for int l in [1:" + std::to_string(depth) + "] { for int i in [0:" + std::to_string(width - 2) +
         "] { ry(" + angle + " * (l + i)) q[i]; rx(0.3 * l) q[i + 1]; cx q[i], q[i + 1]; } }";
}

Circuit any_gates(std::uint32_t num_qubits, std::size_t count, std::uint64_t seed) {
  RandomCircuits random(seed);
  Circuit circuit = empty_circuit(num_qubits);
  append(circuit, volume(random, num_qubits, 2));
  append(circuit, random.gates(num_qubits, count));
  // Too wide for a pass, so it is a step of its own.
  append(circuit, {{GateKind::Matrix,
                    random.qubits(6, num_qubits),
                    {},
                    {},
                    std::make_shared<Matrix>(random.unitary(6))}});
  append(circuit, volume(random, num_qubits, 4));
  return circuit;
}

TEST_F(Resume, ADenseCircuitInItsMiddle) {
  options.engine = "dense";
  options.shots = 40;
  options.observables = {"X0 Y5 + Z3"};
  wants_amplitudes = true;
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    options.precision = precision;
    circuit = any_gates(14, 60, static_cast<int>(precision));
    expect_same_bits(5);
  }
}

// Whichever output is read first sets the waiting gates running.
TEST_F(Resume, ADenseCircuitForEachOutputAlone) {
  options.engine = "dense";
  circuit = volume_circuit(13, 12);
  for (int output = 0; output < 4; ++output) {
    SCOPED_TRACE(output);
    options.probabilities = output == 1;
    options.observables.assign(output == 2 ? 1 : 0, "X0 Z12");
    wants_amplitudes = output == 3;
    expect_same_bits(4, 1);
  }
}

TEST_F(Resume, ADenseCircuitLongerThanItsQueue) {
  options.engine = "dense";
  options.probabilities = true;
  circuit = volume_circuit(9, 2100);
  const Numbers unbroken = finish(saving());
  for (const std::size_t stop_at : {polls / 4, polls / 2, polls - 8}) {
    EXPECT_FALSE(attempt(saving(), stop_at));
    EXPECT_TRUE(finish(saving()) == unbroken) << stop_at;
  }
}

TEST_F(Resume, AnotherScheduleTakesThePlainGates) {
  options.engine = "dense";
  options.state_path = (folder.path() / "state.npy").string();
  options.observables = {"X1 Z2", "Y7 + Z16 X3"};
  circuit = any_gates(17, 15, 1);
  expect_same_on_other_schedules();
  const std::string resumed = read_file(options.state_path);
  finish(options);
  const std::string unbroken = read_file(options.state_path);
  ASSERT_EQ(resumed.size(), unbroken.size());
  const auto amplitudes_in = [](const std::string& npy) {
    StateVector amplitudes(1 << 17);
    npy.copy(reinterpret_cast<char*>(amplitudes.data()), sizeof(Complex) << 17, 128);
    return amplitudes;
  };
  EXPECT_TRUE(states_agree(amplitudes_in(resumed), amplitudes_in(unbroken), 1e-14));

  options.state_path.clear();
  options.shots = 10;
  circuit =
      qasm3("qubit[17] q; bit[2] c;" + layers(17, 3) + "c[0] = measure q[3]; reset q[9]; swap q[0], q[9];" +
            "if (c[0]) x q[5];" + layers(17, 3) + "c[1] = measure q[2];");
  expect_same_on_other_schedules();
}

TEST_F(Resume, AmongPauliRotationsAndRingsOfCx) {
  options.engine = "dense";
  options.observables = {"X1 Z2 + Z0", "Y7 + Z16 X3", "X16 X0 + Y11"};
  const std::string ring =
      "for int i in [0:16] { ry(0.3 + 0.1 * i) q[i]; rz(0.2 * i) q[i]; }"
      "for int i in [0:16] { cx q[i], q[(i + 1) % 17]; }";
  circuit = qasm3("qubit[17] q;" + ring + ring + ring + ring);
  RandomCircuits random(1);
  append(circuit, random_ladders(random, 17, 10));
  append(circuit, random.gates(17, 4, {.kinds = {GateKind::Matrix}, .max_controls = 1}));
  expect_same_bits(5, 2);
  expect_same_on_other_schedules();
}

TEST_F(Resume, PendingBranches) {
  options.shots = 30;
  for (const char* engine : {"dense", "mps", "sparse"}) {
    SCOPED_TRACE(engine);
    options.engine = engine;
    options.probabilities = true;
    options.observables = {"X0 Z1"};
    circuit = RandomCircuits(2).dynamic_circuit(9, 50, 4);
    expect_same_bits(3);
    options.probabilities = false;
    options.observables = {};
    circuit = RandomCircuits(5).dynamic_circuit(9, 50, 5);
    expect_same_bits(3);
  }
  options.engine = "stabilizer";
  options.probabilities = true;
  circuit = RandomCircuits(4).dynamic_circuit(6, 80, 6, true);
  expect_same_bits(2);
}

TEST_F(Resume, BranchesWithoutRoomForCopiesAndWithLoops) {
  options.engine = "dense";
  options.shots = 12;
  options.noise_path = folder.write("readout.json", R"({"readout": [{"p01": 0.2, "p10": 0.1}]})");
  circuit = qasm3("qubit[12] q; bit[12] c; bit b = 1;" + layers(12, 2) +
                  "while (b) { h q[0]; cx q[0], q[7]; b = measure q[0]; reset q[7]; }" + layers(12, 1) +
                  "c = measure q;");
  expect_same_bits(8);
  options.memory_limit = 100 << 10;
  expect_same_bits(8);
}

TEST_F(Resume, WaitingBranchesDoNotRepeatTheOpeningGates) {
  options.engine = "dense";
  options.shots = 20;
  circuit = qasm3("qubit[12] q; bit[12] c;" + layers(12, 60) +
                  "c[0] = measure q[0]; h q[0]; c[1] = measure q[0]; h q[0]; c[2:11] = measure q[0:9];");
  const auto count_stops = [&] {
    int stops = 0;
    while (!attempt(saving(at_once))) ++stops;
    return stops;
  };
  const int with_branches = count_stops();
  circuit = qasm3("qubit[12] q;" + layers(12, 60));
  EXPECT_LT(with_branches, 2 * count_stops());
}

TEST_F(Resume, MillionsOfShotsFromOneState) {
  options.engine = "dense";
  options.shots = (1 << 20) + 5;
  options.probabilities = true;
  circuit = volume_circuit(3, 2);
  const Numbers unbroken = finish(options);
  EXPECT_FALSE(attempt(saving(at_once)));
  EXPECT_THAT(checkpoint::parse(read_file(file()), "").in_hand, ::testing::EndsWith("branches/"));
  EXPECT_TRUE(finish(saving()) == unbroken);
}

// The planner's trial applies so small a circuit's opening gates itself, so these come after a measurement.
const std::string late_start = "bit b; h q[0]; b = measure q[0]; if (b) x q[1]; h q[0];";

TEST_F(Resume, MatrixProductStates) {
  options.engine = "mps";
  options.shots = 20;
  options.observables = {"X0 Y5 + Z3"};
  wants_amplitudes = true;
  circuit = any_gates(7, 10, 7);
  expect_same_bits(0);
  wants_amplitudes = false;
  options.tolerance = 0.05;
  circuit = qasm3("qubit[10] q;" + late_start + layers(10, 2) +
                  "swap q[1], q[8]; ctrl(3) @ x q[0], q[9], q[4], q[2];" + layers(10, 2));
  expect_same_bits(30);
  EXPECT_GT(last.only_row().truncation_error, 0);
}

TEST_F(Resume, SparseTables) {
  options.engine = "sparse";
  options.observables = {"X0 Y5 + Z3"};
  circuit = qasm3("qubit[13] q;" + late_start + layers(13, 2));
  expect_same_bits(3, 3);
}

/// Saves a growing state at every pause, and checks that a new state finishes each save to the same bits.
/// Returns the kinds that were saved.
std::set<std::string> resume_growing_states(const StateEngine& engine, const std::vector<Gate>& gates,
                                            StateContext context) {
  constexpr std::uint32_t num_qubits = 12;
  std::unique_ptr<State> running;
  std::vector<std::pair<std::string, std::string>> saves;
  context.tick = [&](double) {
    if (!running || !running->saveable()->is_paused()) return;
    checkpoint::Writer out;
    running->saveable()->save(out);
    saves.emplace_back(running->saveable()->kind(), out.bytes());
  };
  const Succession succession{
      .adopt = [&](const AmplitudeSource& source) { return dense::make_state(num_qubits, context, source); },
      .max_bytes = 1e9,
      .operations_to_adopt = 2.5e6};
  const auto make = [&](const StateEngine& inner) {
    return std::make_unique<GrowingState>(inner.make_state({.num_qubits = num_qubits}, context), succession);
  };
  running = make(engine);
  running->saveable()->expect_saving();
  running->apply(gates);
  const StateVector unbroken = amplitudes_of(*running);
  running.reset();

  std::set<std::string> kinds;
  for (std::size_t index = 0; index < saves.size();
       index += kinds.insert(saves[index].first).second ? 1 : 5) {
    const auto resumed = make(saves[index].first.ends_with("dense") ? dense::engine() : engine);
    checkpoint::Reader in(saves[index].second, "saved");
    resumed->load(in);
    resumed->resume();
    EXPECT_TRUE(amplitudes_of(*resumed) == unbroken) << "from save " << index;
  }
  for (const auto& save : saves) kinds.insert(save.first);
  return kinds;
}

TEST_F(Resume, AStateThatOutgrowsItsEngine) {
  const plan::Spaces spaces(options, hardware, nullptr, [](const std::string&) {});
  RandomCircuits random(1);
  const std::vector<Gate> gates = volume(random, 12, 10);
  for (const Engine* engine : engines()) {
    const auto* growing = dynamic_cast<const GrowingEngine*>(engine);
    if (growing == nullptr) continue;
    EXPECT_THAT(resume_growing_states(*growing, gates, spaces.context({}, 1 << 30, 0)),
                ::testing::UnorderedElementsAre("growing dense", "growing " + std::string(engine->name())));
  }
}

TEST_F(Resume, PauliPropagation) {
  const plan::Spaces spaces(options, hardware, nullptr, [](const std::string&) {});
  StateContext context = spaces.context({}, 1 << 30, 0.01);
  std::unique_ptr<pauli::Propagator> running;
  std::vector<std::string> saves;
  context.tick = [&](double) {
    if (!running || !running->can_save()) return;
    checkpoint::Writer out;
    running->save(out);
    saves.push_back(out.bytes());
  };
  RandomCircuits random(1);
  const std::vector<Gate> gates = volume(random, 8, 8);
  const auto observables = read_observables(std::vector<std::string>{"Z0", "2*X3"}, 8);
  const Region region{.num_qubits = 8, .gates = gates, .demand = {.observables = observables}};
  const auto numbers_from = [](pauli::Propagator& propagation) {
    Outputs outputs;
    outputs.expectations = propagation.finish();
    Numbers numbers;
    numbers.add(outputs);
    return numbers;
  };
  running = std::make_unique<pauli::Propagator>(region, context);
  const Numbers unbroken = numbers_from(*running);
  running.reset();
  ASSERT_GE(saves.size(), 3U);
  for (const std::string& saved : {saves[1], saves.back()}) {
    const auto resumed = std::make_unique<pauli::Propagator>(region, context);
    checkpoint::Reader in(saved, "saved");
    ASSERT_TRUE(resumed->load(in));
    EXPECT_TRUE(numbers_from(*resumed) == unbroken);
  }
}

TEST_F(Resume, BranchesThatMerge) {
  options.probabilities = true;
  // The first piece of feedback leaves one state. The reset before it, and the last piece, leave two.
  circuit =
      qasm3("qubit[9] q; bit[9] c;" + layers(9, 2) +
            "reset q[1]; h q[1]; cx q[1], q[2]; c[0] = measure q[1]; if (c[0]) x q[2]; reset q[1];" +
            layers(9, 1) + "c[0] = measure q[3]; if (c[0]) ry(0.4) q[4];" + layers(9, 1) + "c = measure q;");
  for (const char* engine : {"dense", "mps", "sparse"}) {
    SCOPED_TRACE(engine);
    options.engine = engine;
    expect_same_bits(3);
  }
}

TEST_F(Resume, DensityMatrices) {
  options.engine = "density";
  options.probabilities = true;
  add_noise();
  circuit = qasm3("qubit[6] q; bit[6] c;" + layers(6, 2) +
                  "c[0] = measure q[0]; if (c[0]) x q[1]; reset q[0];" + layers(6, 1) + "c = measure q;");
  expect_same_bits(5);
  options.noise_path =
      folder.write("damping.json", R"({"gates": [{"on": ["h"], "channel": "amplitude_damping", "p": 0.1}]})");
  circuit = qasm3("qubit[9] q;" + layers(9, 2) + "for int i in [0:8] { cx q[i], q[(i + 4) % 9]; h q[i]; }" +
                  layers(9, 2));
  expect_same_on_other_schedules();
}

TEST_F(Resume, Trajectories) {
  options.engine = "trajectory";
  options.batch = Batching::Never;
  options.shots = 60;
  options.observables = {"Z0 Z1 + X2"};
  add_noise();
  circuit = qasm3("qubit[5] q;" + layers(5, 4));
  for (const int threads : {1, 2}) {
    options.threads = threads;
    expect_same_bits(threads == 1 ? 10 : 0);
  }
}

TEST_F(Resume, TrajectoriesInBatches) {
  options.engine = "trajectory";
  options.batch = Batching::Always;
  options.shots = 300;
  options.observables = {"Z0 Z1 + X2"};
  add_noise();
  circuit = qasm3("qubit[12] q; bit b;" + layers(12, 2) + "b = measure q[0];" + layers(12, 1));
  expect_same_bits(5);
}

TEST_F(Resume, PauliFrames) {
  options.shots = 9000;
  add_noise();
  circuit = qasm3("qubit[70] q; h q[0]; for int i in [0:68] { cx q[i], q[i + 1]; }");
  expect_same_bits(10);
  EXPECT_THAT(engines_in(last), ::testing::ElementsAre("stabilizer"));
}

TEST_F(Resume, IndependentGroups) {
  options.shots = 20;
  options.probabilities = true;
  RandomCircuits random(1);
  circuit = empty_circuit(12);
  for (Qubit first = 0; first < 3; ++first) append(circuit, volume(random, 4, 8, first, 3));
  expect_same_bits(2);
  EXPECT_EQ(last.plan.strategy, "factorized");
}

TEST_F(Resume, ACutCircuit) {
  options.engine = "cut";
  options.shots = 20;
  options.observables = {"X0 Z17"};
  for (const Qubit width : {9, 3}) {
    RandomCircuits random(1);
    circuit = empty_circuit(18);
    for (Qubit crossing = 0; crossing < 3; ++crossing) {
      append(circuit, volume(random, width, 4));
      append(circuit, volume(random, 18 - width, 4, width));
      append(circuit, {{.kind = GateKind::X, .targets = {17 - crossing}, .controls = {{crossing}}}});
    }
    expect_same_bits(width == 9 ? 10 : 0, 4);
  }
}

TEST_F(Resume, AStateThatWasHandedOver) {
  options.shots = 20;
  RandomCircuits random(1);
  circuit = empty_circuit(17);
  append(circuit, random.clifford_gates(17, 3000));
  append(circuit, volume(random, 17, 3));
  expect_same_bits(2, 3);
  EXPECT_EQ(last.plan.strategy, "staged");
}

const std::string ansatz =
    "input float a; input float b; qubit[9] q;" + layers(9, 2, "a") + layers(9, 1, "b");

TEST_F(Resume, AdjointGradients) {
  options.batch = Batching::Never;
  options.gradient = true;
  options.engine = "dense";
  options.parameters = {{"a", 0.3}, {"b", -0.2}};
  options.observables = {"Z0 Z8 + 0.5*X4 + 2", "3", "Y2 X3"};
  circuit = qasm3(ansatz);
  expect_same_bits(10);
  EXPECT_EQ(last.plan.gradient_method, "adjoint");
  options.observables = {"Z0 Z15 + X7"};
  circuit = qasm3("input float a; input float b; qubit[16] q;" + layers(16, 2) + "ry(a) q[7]; rx(b) q[15];" +
                  layers(16, 1));
  expect_same_on_other_schedules();
}

TEST_F(Resume, SweepsAndParameterShifts) {
  options.shots = 10;
  options.observables = {"Z0 Z2"};
  request.sweep = sweep_table_of({"a", "b"}, {{0.1, 0.2}, {0.3, 0.4}, {0.5, 0.6}, {0.7, 0.8}});
  circuit = qasm3(ansatz);
  for (const int threads : {2, 1}) {
    options.threads = threads;
    expect_same_bits(threads == 1 ? 2 : 0);
  }
  options.gradient = true;
  options.engine = "mps";
  circuit = qasm3("input float a; input float b; qubit[3] q;" + layers(3, 1, "a") + layers(3, 1, "b"));
  expect_same_bits(4);
  EXPECT_EQ(last.plan.gradient_method, "parameter_shift");
}

TEST_F(Resume, ASweepThatNowSharesOnePlanStillSaves) {
  options.shots = 10;
  options.engine = "dense";
  request.sweep = sweep_table_of({"a", "b"}, {{0.1, 0.2}, {0.3, 0.4}, {0.5, 0.6}, {0.7, 0.8}});
  circuit = qasm3(ansatz);
  ASSERT_FALSE(attempt(saving(at_once)));
  // As a slower node leaves it, which plans each row by itself and stops within the first.
  checkpoint::Contents contents = checkpoint::parse(read_file(file()), "");
  contents.finished.clear();
  contents.in_hand = "run 0 of 4/group 0 0 exact/branches/";
  std::string bytes;
  checkpoint::Writer out([&](std::string_view piece) { bytes += piece; });
  checkpoint::write_contents(out, contents);
  out.finish();
  folder.write("saved/job.checkpoint", bytes);

  EXPECT_FALSE(attempt(saving(at_once)));
  EXPECT_TRUE(finish(saving()) == finish(options));
}

TEST_F(Resume, EveryDamagedByteIsNoticed) {
  options.engine = "mps";
  circuit = volume_circuit(3, 2);
  ASSERT_FALSE(attempt(saving(at_once)));
  const std::string sound = read_file(file());
  EXPECT_EQ(checkpoint::parse(sound, "sound").seed, 1U);
  for (std::size_t place = 0; place < sound.size(); ++place) {
    std::string damaged = sound;
    damaged[place] = static_cast<char>(damaged[place] ^ (1 << (place % 8)));
    ASSERT_THROW(checkpoint::parse(damaged, "flipped"), InputError) << place;
    ASSERT_THROW(checkpoint::parse(sound.substr(0, place), "cut"), InputError) << place;
  }
}

// These files are never to be written again. If this fails, a user's checkpoint would fail too.
TEST_F(Resume, TheFilesOfTheFirstRelease) {
  const fs::path stored = STORED_CHECKPOINTS;
  circuit = read_qasm_file((stored / "circuit.qasm").string());
  options.seed = 11;
  options.observables = {"X0 Z4 + Y8"};
  fs::create_directories(file().parent_path());
  for (const std::string engine : {"dense", "mps", "sparse"}) {
    options.engine = engine;
    const Numbers unbroken = finish(options);
    fs::copy_file(stored / (engine + ".checkpoint"), file());
    EXPECT_THAT(finish(saving()).reals, Pointwise(DoubleNear(1e-12), unbroken.reals)) << engine;
    EXPECT_FALSE(fs::exists(file()));
  }
}

TEST(Pace, LeavesTimeToSaveTheState) {
  int measurements = 0;
  checkpoint::Pace pace({.interval = 600, .job_end = 3600}, [&] { return ++measurements * 1e9; });
  pace.note_chance(0);
  EXPECT_EQ(pace.deadline_in_sight(3580, 1e3), nullptr);
  EXPECT_EQ(measurements, 0);
  EXPECT_EQ(pace.deadline_in_sight(3380, 100e9), nullptr);
  EXPECT_STREQ(pace.deadline_in_sight(3400, 100e9), "the job's end");
  pace.note_chance(30);
  EXPECT_NE(pace.deadline_in_sight(3380, 100e9), nullptr) << "the next chance may be 30 s away";
  EXPECT_TRUE(pace.save_is_due(600));
  pace.note_save(600, 1000, 100e9);
  EXPECT_FALSE(pace.save_is_due(1599));
  EXPECT_NE(pace.deadline_in_sight(2800, 100e9), nullptr) << "the disk has shown itself slower";
  EXPECT_EQ(measurements, 1);
}

TEST(Pace, SpendsHalfOfAShortLimitOnWork) {
  checkpoint::Pace pace({.limit = 10}, [] { return 1e6; });
  pace.note_chance(3);
  EXPECT_EQ(pace.deadline_in_sight(7, 1e9), nullptr);
  EXPECT_STREQ(pace.deadline_in_sight(8, 1e9), "--time-limit");
}

}  // namespace
}  // namespace psifos::test
