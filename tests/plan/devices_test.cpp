// The choice between CPU and GPU, with a card that is only described and kernels that run on the host.

#include <nlohmann/json.hpp>

#include "circuit/expression_node.hpp"
#include "formats/plan_writers.hpp"
#include "kernels/amplitudes.hpp"
#include "kernels/batches.hpp"
#include "kernels/paulis.hpp"
#include "kernels/shots.hpp"
#include "machine/node_json.hpp"
#include "plan/jobs.hpp"
#include "plan/spaces.hpp"
#include "plan/stand_in_engine.hpp"
#include "result/shard_record.hpp"

namespace psifos::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

constexpr std::uint64_t mebibyte = 1 << 20;

class StandInCard final : public kernels::Module {
 public:
  const kernels::ModuleInfo& info() const override { return host().info(); }
  int cuda_runtime_version() const override { return 0; }
  void start(const kernels::StartOptions& /*options*/) override {}
  void stop() override {}
  std::uint64_t free_device_bytes() override { return 0; }

  std::unique_ptr<kernels::Amplitudes> allocate(int bits, Precision precision, int threads) override {
    before_allocating();
    allocated_bits.push_back(bits);
    return host().allocate(bits, precision, threads);
  }

  void parallel_for(std::int64_t count, int threads, const std::function<void(std::int64_t)>& body) override {
    host().parallel_for(count, threads, body);
  }

  void run_loop(const char* label, std::int64_t count, int threads,
                const std::function<void(std::int64_t)>& body) override {
    host().run_loop(label, count, threads, body);
  }

  std::unique_ptr<kernels::Amplitudes> borrow(void* memory, int bits, Precision precision,
                                              int threads) override {
    return host().borrow(memory, bits, precision, threads);
  }

  std::unique_ptr<kernels::ShotKernel> load(kernels::ShotProgram program, int threads,
                                            std::uint64_t memory_limit) override {
    return host().load(program, threads, memory_limit);
  }

  std::unique_ptr<kernels::BatchKernel> load_batch(const kernels::batches::Code& code,
                                                   const kernels::batches::Room& room, int threads) override {
    before_allocating();
    return host().load_batch(code, room, threads);
  }

  std::unique_ptr<kernels::PauliTable> make_pauli_table(const kernels::PauliTableShape& shape) override {
    return host().make_pauli_table(shape);
  }

  kernels::Tensors& tensors() override { return host().tensors(); }

  std::unique_ptr<Module> on_instance(const void* instance) const override {
    return host().on_instance(instance);
  }
  bool push_region(std::string_view /*name*/, std::string_view /*detail*/) override { return false; }
  void pop_region() override {}
  const void* tool() const override { return nullptr; }

  std::function<void()> before_allocating = [] {};
  std::vector<int> allocated_bits;

 private:
  static kernels::Module& host() { return machine::host_module(); }
};

class Devices : public Planner {
 protected:
  /// Saves rates by which the CPU is so slow that 16 qubits repay starting the GPU, and 4 do not gain.
  Devices() {
    options.backend = Backend::Auto;
    plan::Calibration rates{.host = plan::built_in_host_rates(1), .cards = {}, .engine_factors = {}};
    rates.host.double_precision.operations = 1e7;
    rates.cards["Stand-in"] = plan::built_in_gpu_rates();
    rates.cards["Stand-in"].double_precision.pass_seconds = 1e-2;
    plan::save_calibration(plan::calibration_key(machine::host(), machine::host().threads), rates);
  }

  Result run_here(const Circuit& circuit, decltype(run)& action = run) {
    const auto probe = [this] {
      ++probes;
      return gpu;
    };
    const auto start = [this]() -> kernels::Module& {
      before_starting();
      return card;
    };
    const auto note = [this](const std::string& message) { warnings.push_back(message); };
    machine::Hardware hardware{machine::host(), probe, start};
    hardware.gpu_warm = is_warm;
    return action(circuit, options, {.warning = note}, {.embedded = {.hardware = &hardware}});
  }

  Counts counts_on_cpu(const Circuit& circuit) const {
    Options on_cpu = options;
    on_cpu.backend = Backend::Cpu;
    return counts_in(run(circuit, on_cpu));
  }

  void set_memory(std::uint64_t total_bytes, std::uint64_t free_bytes) {
    gpu.card = machine::Card{0, "Stand-in", 90, 132, total_bytes, free_bytes};
  }

  const Circuit large = volume_circuit(16, 12);
  const machine::Gpu missing{{}, {"no-driver", "no NVIDIA driver is installed", "install one"}};
  machine::Gpu gpu{machine::Card{0, "Stand-in", 90, 132, 80'000 * mebibyte, 79'000 * mebibyte}, {}};
  StandInCard card;
  std::function<void()> before_starting = [] {};
  bool is_warm = false;
  int probes = 0;
  std::vector<std::string> warnings;
};

TEST_F(Devices, ASmallOrStructuredJobNeverLooksAtTheGpu) {
  EXPECT_THAT(run_here(volume_circuit(6, 4)).plan.regions[0].reason, HasSubstr("too small"));
  std::string wide = "qreg q[31]; ry(0.4) q[0];";
  for (int qubit = 1; qubit < 31; ++qubit) wide += "cx q[0],q[" + std::to_string(qubit) + "];";
  EXPECT_EQ(run_here(qasm(wide)).plan.regions[0].backend, "cpu");
  options.backend = Backend::Cpu;
  run_here(large);
  EXPECT_EQ(probes, 0);
}

TEST_F(Devices, OneJobHasRegionsOnBothSpaces) {
  RandomCircuits random(1);
  Circuit circuit = empty_circuit(20);
  append(circuit, volume(random, 16, 12));
  append(circuit, volume(random, 4, 4, 16));
  const Result result = run_here(circuit);
  ASSERT_EQ(result.plan.regions.size(), 2);
  EXPECT_EQ(result.plan.regions[0].space, "Cuda");
  EXPECT_THAT(result.plan.regions[0].reason, HasSubstr("device 0, Stand-in"));
  EXPECT_EQ(result.plan.regions[1].backend, "cpu");
  EXPECT_THAT(card.allocated_bits, ElementsAre(16));
  EXPECT_EQ(probes, 1);
  EXPECT_EQ(counts_in(result), counts_on_cpu(circuit));
}

TEST_F(Devices, AShardRecordsTheCardThatItUsed) {
  options.shard = Shard{0, 2};
  EXPECT_EQ(run_here(volume_circuit(6, 4)).shard->build.at("GPU"), "none");
  EXPECT_EQ(probes, 0);
  EXPECT_EQ(run_here(large).shard->build.at("GPU"), "Stand-in");
}

TEST_F(Devices, ACheckpointThatTheCardHasNoRoomForGoesOnOnTheCpu) {
  options.engine = "dense";
  const Counts unbroken = counts_on_cpu(large);
  options.checkpoint_path = (folder.path() / "saved").string();
  options.time_limit = 1e-9;
  EXPECT_THROW(run_here(large), Stopped);
  options.time_limit.reset();
  card.before_allocating = [] { throw DeviceAllocationError("the card is full"); };
  EXPECT_EQ(counts_in(run_here(large)), unbroken);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("the card is full")));
}

TEST_F(Devices, TheRowsOfASweepShareTheStartOfCuda) {
  Circuit circuit = volume_circuit(12, 4);
  circuit.parameters = {"unused"};
  std::string table = "unused\n0\n";
  options.batch = Batching::Never;
  options.engine = "dense";
  options.sweep_path = folder.write("table.csv", table);
  EXPECT_EQ(run_here(circuit).plan.regions[0].backend, "cpu");
  for (int row = 1; row < 20; ++row) table += "0\n";
  options.sweep_path = folder.write("table.csv", table);
  EXPECT_EQ(run_here(circuit).plan.regions[0].backend, "cuda");
  EXPECT_EQ(card.allocated_bits.size(), 20);
}

class BatchOnDevices : public Devices {
 protected:
  BatchOnDevices() {
    options.observables = {"Z0 X3 + Y7"};
    circuit.parameters = {"turn"};
    append(circuit, {{.kind = GateKind::RX, .targets = {3}, .angles = {{0, make_parameter(0)}}}});
  }

  /// A code that is scheduled for a GPU does not run on the stand-in, so it is as a rule only planned.
  Result sweep(int rows, decltype(run)& action = explain) {
    std::string table = "turn\n";
    for (int row = 0; row < rows; ++row) table += std::to_string(0.01 * row) + "\n";
    options.sweep_path = folder.write("table.csv", table);
    Result result = run_here(circuit, action);
    EXPECT_THAT(result.plan.notes, Contains(::testing::EndsWith("as one batch")));
    return result;
  }

  Circuit circuit = volume_circuit(8, 4);
};

TEST_F(BatchOnDevices, ItGoesToTheGpuOnceThatRepaysItsStart) {
  EXPECT_THAT(sweep(8).plan.regions[0].reason, HasSubstr("on the CPU: too small"));
  EXPECT_EQ(probes, 0);
  const Result many = sweep(2000);
  EXPECT_THAT(many.plan.regions[0].reason, HasSubstr("device 0, Stand-in, since the CPU would take"));
  EXPECT_GT(many.plan.device_bytes, 0);
  EXPECT_EQ(probes, 1);
}

TEST_F(BatchOnDevices, ItDoesNotStayOnTheCpuOnceItsPlanningHasStartedTheGpu) {
  for (int rows = 8; probes == 0; rows += rows / 8) {
    ASSERT_LT(rows, 4000);
    const std::string backend = sweep(rows).plan.regions[0].backend;
    EXPECT_EQ(backend, probes > 0 ? "cuda" : "cpu") << rows;
  }
}

TEST_F(BatchOnDevices, AGpuThatIsRunningTakesSmallerOnes) {
  int fewest_when_cold = 8;
  while (sweep(fewest_when_cold).plan.regions[0].backend == "cpu") ASSERT_LT(fewest_when_cold *= 2, 4000);
  is_warm = true;
  EXPECT_EQ(sweep(fewest_when_cold / 2).plan.regions[0].backend, "cuda");
}

TEST_F(BatchOnDevices, TheCpuTakesOverFromAGpuThatIsMissingOrFull) {
  options.backend = Backend::Cpu;
  const double expected = sweep(2000, run).rows[77].expectations.at(0).value;
  options.backend = Backend::Auto;
  card.before_allocating = [] { throw DeviceAllocationError("the card is full"); };
  const Result moved = sweep(2000, run);
  EXPECT_EQ(moved.plan.regions[0].backend, "cpu");
  EXPECT_NEAR(moved.rows[77].expectations.at(0).value, expected, 1e-12);
  EXPECT_THAT(warnings, ElementsAre("planned again for the CPU: the card is full"));
  options.backend = Backend::Cuda;
  EXPECT_THAT([&] { sweep(2000, run); }, fails_with<DeviceError>("the card is full"));

  gpu = missing;
  EXPECT_THAT([&] { sweep(2000, run); }, fails_with<DeviceError>("no NVIDIA driver"));
  options.backend = Backend::Auto;
  EXPECT_THAT(sweep(2000, run).plan.regions[0].reason, HasSubstr("no NVIDIA driver"));
}

TEST_F(Devices, AnUnusableGpuIsAReasonUnderAutoAndAnErrorUnderCuda) {
  gpu = missing;
  const Result result = run_here(large);
  EXPECT_EQ(result.plan.regions[0].backend, "cpu");
  EXPECT_THAT(result.plan.regions[0].reason, HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(warnings, IsEmpty());
  options.backend = Backend::Cuda;
  EXPECT_THAT([&] { run_here(qasm("qreg q[1]; h q;")); },
              fails_with<DeviceError>("no NVIDIA driver", "install one"));
}

TEST_F(Devices, AHandOverThatOnlyTheCpuNeedsIsFoundOnceTheGpuFails) {
  gpu = missing;
  RandomCircuits random(2);
  Circuit circuit = empty_circuit(21);
  append(circuit, random.clifford_gates(21, 20'000));
  append(circuit, volume(random, 21, 1));
  const Result result = run_here(circuit);
  EXPECT_EQ(probes, 1);
  EXPECT_THAT(engines_in(result), ElementsAre("stabilizer", "dense"));
}

TEST_F(Devices, CudaBindsEvenASmallJob) {
  options.backend = Backend::Cuda;
  EXPECT_EQ(run_here(qasm("qreg q[2]; h q[0]; cx q[0],q[1];")).plan.regions[0].backend, "cuda");
  options.engine = "stabilizer";
  EXPECT_THAT(run_here(qasm("qreg q[1]; h q;")).plan.regions[0].reason, HasSubstr("no GPU kernels"));
}

TEST_F(Devices, AStateThatMissesTheCardSaysWhetherSinglePrecisionWouldFit) {
  options.engine = "dense";
  const std::uint64_t reserve = 128 * mebibyte;
  set_memory(reserve + mebibyte, reserve + 3 * mebibyte / 4);
  EXPECT_EQ(run_here(large).plan.regions[0].backend, "cpu");
  set_memory(reserve + mebibyte, reserve + mebibyte / 4);
  run_here(large);
  EXPECT_THAT(warnings,
              ElementsAre(HasSubstr("--precision single would fit"), HasSubstr("would not fit either")));
  options.backend = Backend::Cuda;
  EXPECT_THAT([&] { run_here(large); }, fails_with<LimitError>("1 MiB of device memory"));
  EXPECT_THAT(card.allocated_bits, IsEmpty());
}

TEST_F(Devices, AnOccupiedCardIsADeviceErrorUnderCuda) {
  options.engine = "dense";
  set_memory(80'000 * mebibyte, mebibyte);
  EXPECT_THAT(run_here(large).plan.regions[0].reason, HasSubstr("occupied"));
  options.backend = Backend::Cuda;
  EXPECT_THAT([&] { run_here(large); }, fails_with<DeviceError>("occupied"));
}

TEST_F(Devices, AFailedAllocationOrStartIsPlannedAgainOnTheCpu) {
  const auto expect_replanned = [&] {
    options.backend = Backend::Auto;
    const Result result = run_here(large);
    EXPECT_EQ(result.plan.regions[0].backend, "cpu");
    EXPECT_THAT(result.plan.regions[0].reason, HasSubstr("taken meanwhile"));
    EXPECT_THAT(std::exchange(warnings, {}), ElementsAre(HasSubstr("planned again")));
    EXPECT_EQ(counts_in(result), counts_on_cpu(large));
    options.backend = Backend::Cuda;
    EXPECT_THAT([&] { run_here(large); }, fails_with<DeviceError>("taken meanwhile"));
  };
  card.before_allocating = [] { throw DeviceAllocationError("the memory was taken meanwhile"); };
  expect_replanned();
  before_starting = [] { throw DeviceError("the card was taken meanwhile"); };
  expect_replanned();
}

TEST_F(Devices, AFailedKernelEndsTheRun) {
  card.before_allocating = [] { throw DeviceError("kernel 'fill' failed"); };
  EXPECT_THAT([&] { run_here(large); }, fails_with<DeviceError>("kernel 'fill'"));
}

TEST_F(Devices, ExplainPlansForADescribedNodeAndSaysWhatToAskFor) {
  machine::Node node{machine::host(), gpu};
  node.host.cpu_model = "another";
  node.host.memory_bytes = 4096 * mebibyte;
  options.machine_path = folder.write("node.json", nlohmann::ordered_json(node).dump());
  options.engine = "dense";
  const plan::Report report = explain(volume_circuit(32, 4), options).plan;
  EXPECT_EQ(report.regions[0].backend, "cuda");
  EXPECT_EQ(report.allocation.value_or(plan::Allocation{}).gpu_memory_bytes, 65 * 0x1p30);
  EXPECT_THAT(plan::to_text(report), AllOf(HasSubstr("65 GiB of GPU memory"), HasSubstr("--gpus=1")));
  EXPECT_THAT([&] { explain(volume_circuit(33, 4), options); },
              fails_with<LimitError>("128 GiB", "single would fit"));
  EXPECT_THAT([&] { run(large, options); }, fails_with<InputError>("--machine"));
}

class GrowingOnDevices : public Devices {
 protected:
  GrowingOnDevices() {
    options.engine = StandInEngine::registered().name();
    StandInEngine::registered().script = &script;
  }
  void TearDown() override { StandInEngine::registered().script = nullptr; }

  static auto only_moves_to(SpaceKind space) {
    return AllOf(Not(IsEmpty()), Each(Field(&StandInEngine::Move::space, space)));
  }

  /// Of an expectation, which does not follow where a trial stopped as shots do.
  void expect_right_value(const Circuit& circuit, const Result& result) const {
    Options dense = options;
    dense.engine = "dense";
    dense.backend = Backend::Cpu;
    dense.memory_limit.reset();
    EXPECT_NEAR(result.only_row().expectations.at(0).value,
                run(circuit, dense).only_row().expectations.at(0).value, 1e-10);
  }

  /// Rates by which a small state repays starting the GPU.
  static void start_gpu_quickly() {
    plan::Calibration rates{.host = plan::built_in_host_rates(1), .cards = {}, .engine_factors = {}};
    rates.cards["Stand-in"] = plan::built_in_gpu_rates();
    rates.cards["Stand-in"].double_precision.start_seconds = 1e-4;
    plan::save_calibration(plan::calibration_key(machine::host(), machine::host().threads), rates);
  }

  StandInEngine::Script script;
  const Circuit deep = volume_circuit(12, 12);
};

TEST_F(GrowingOnDevices, ATrialRunsOnTheHostAndSoonMovesToTheCard) {
  options.observables = {"Z0 X5"};
  options.backend = Backend::Cpu;
  run_here(deep);
  ASSERT_THAT(script.moves, only_moves_to(SpaceKind::Cpu));
  const double whole_operations = std::exchange(script.moves, {}).front().operations;

  options.backend = Backend::Cuda;
  const Result result = run_here(deep);
  EXPECT_EQ(result.plan.regions[0].space, "Cuda");
  EXPECT_GT(result.plan.device_bytes, 0);
  EXPECT_THAT(script.made_on, Each(SpaceKind::Cpu));
  ASSERT_THAT(script.moves, only_moves_to(SpaceKind::Gpu));
  EXPECT_LT(script.moves.front().operations, whole_operations / 10);
  expect_right_value(deep, result);
}

TEST_F(GrowingOnDevices, AMissingLibraryLeavesTheStateOnTheCpuWithANote) {
  script.gpu_lacks = "cuBLAS is not installed";
  options.backend = Backend::Cuda;
  const Result result = run_here(deep);
  EXPECT_EQ(result.plan.regions[0].backend, "cpu");
  EXPECT_NE(result.plan.regions[0].space, "Host");
  EXPECT_THAT(result.plan.notes, Contains("the stand-in engine runs on the CPU: cuBLAS is not installed"));
  EXPECT_THAT(script.moves, only_moves_to(SpaceKind::Cpu));
  EXPECT_EQ(counts_in(result), counts_on_cpu(deep));
}

TEST_F(GrowingOnDevices, ASmallStateNeverLooksAtTheGpu) {
  EXPECT_EQ(run_here(deep).plan.regions[0].backend, "cpu");
  EXPECT_EQ(probes, 0);
}

TEST_F(GrowingOnDevices, AStateThatIsStillGrowingGoesToTheCardOfAFastNode) {
  // At its size when the trial ends, this CPU would finish before CUDA had started.
  const plan::Calibration rates{
      .host = plan::built_in_host_rates(1), .cards = {}, .engine_factors = {{"stand-in", 0.05}}};
  plan::save_calibration(plan::calibration_key(machine::host(), machine::host().threads), rates);
  const machine::Hardware hardware{machine::host(), [this] { return gpu; },
                                   [this]() -> kernels::Module& { return card; }};
  const plan::Report report =
      explain(volume_circuit(26, 3), options, {}, {.embedded = {.hardware = &hardware}}).plan;
  EXPECT_THAT(report.regions[0].reason, HasSubstr("Stand-in, since its state is still growing"));
  ASSERT_EQ(report.candidates.size(), 2);
  EXPECT_LT(report.candidates[0].estimated_seconds, report.candidates[1].estimated_seconds);
}

TEST_F(GrowingOnDevices, ACardThatFailsOrFillsUpGivesWayToTheCpu) {
  start_gpu_quickly();
  options.time_limit = 1e6;  // So that those rates decide.
  options.observables = {"Z0 X5"};
  const auto expect_replanned = [&](const char* cause) {
    const Result result = run_here(deep);
    EXPECT_EQ(result.plan.regions[0].backend, "cpu");
    EXPECT_THAT(std::exchange(warnings, {}),
                ElementsAre(AllOf(HasSubstr("planned again"), HasSubstr(cause))));
    expect_right_value(deep, result);
  };
  set_memory(140 * mebibyte, 140 * mebibyte);
  script.before_moving_to_gpu = [] { throw LimitError("the state has outgrown its memory"); };
  expect_replanned("outgrown");
  script.before_moving_to_gpu = [] { throw DeviceAllocationError("the memory was taken meanwhile"); };
  expect_replanned("taken meanwhile");
  options.backend = Backend::Cuda;
  EXPECT_THAT([&] { run_here(deep); }, fails_with<DeviceError>("taken meanwhile"));
}

TEST_F(GrowingOnDevices, AStateOnTheCardIsHandedOver) {
  RandomCircuits random(5);
  Circuit circuit = empty_circuit(19);
  append(circuit, volume(random, 4, 2));
  append(circuit, random.gates(19, 3000, {.kinds = {GateKind::X, GateKind::T}, .powers = false}));
  append(circuit, volume(random, 19, 4));
  script.gpu_speed = 1;
  options.engine = "auto";
  options.backend = Backend::Cuda;
  options.time_limit = 1e6;
  options.observables = {"Z0 X5"};
  options.shots = 1;
  plan::Calibration rates{.host = plan::built_in_host_rates(1),
                          .cards = {},
                          .engine_factors = {{"sparse", 1e6}, {"mps", 1e6}, {"cut", 1e6}}};
  rates.cards["Stand-in"] = rates.host;
  plan::save_calibration(plan::calibration_key(machine::host(), machine::host().threads), rates);
  const Result result = run_here(circuit);
  EXPECT_THAT(engines_in(result), ElementsAre("stand-in", "dense"));
  EXPECT_THAT(result.plan.regions, Each(Field(&plan::RegionReport::backend, "cuda")));
  EXPECT_THAT(script.moves, only_moves_to(SpaceKind::Gpu));
  expect_right_value(circuit, result);
}

TEST_F(GrowingOnDevices, SinglePrecisionChangesNothing) {
  options.backend = Backend::Cuda;
  EXPECT_EQ(StandInEngine::registered().branching_in(Precision::Single), Branching::Merging);
  set_memory(128 * mebibyte + 1, 128 * mebibyte + 1);
  EXPECT_THAT([&] { run_here(deep); }, ::testing::ThrowsMessage<LimitError>(
                                           AllOf(HasSubstr("device memory"), Not(HasSubstr("single")))));
}

TEST_F(GrowingOnDevices, TrajectoriesFollowTheirStateToTheCard) {
  const Circuit circuit = volume_circuit(4, 3);
  options.noise_path = folder.write(
      "noise.json", R"({"gates": [{"on": ["measure"], "channel": "amplitude_damping", "p": 0.1}]})");
  Circuit measured = circuit;
  for (Qubit qubit = 0; qubit < 4; ++qubit) measured.operations.emplace_back(Measure{qubit, qubit});
  options.backend = Backend::Cuda;
  options.threads = 1;
  const Result result = run_here(measured);
  EXPECT_THAT(script.moves, only_moves_to(SpaceKind::Gpu));
  options.engine = "density";
  options.backend = Backend::Cpu;
  options.probabilities = true;
  EXPECT_TRUE(counts_agree(counts_in(result), probabilities_in(run(measured, options))));
}

}  // namespace
}  // namespace psifos::test
