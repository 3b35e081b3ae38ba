// Every engine and strategy that accepts a random circuit must agree with the reference, on every space.
// tests/differential/long runs it on many more circuits.

#include <fmt/core.h>

#include <cmath>
#include <fstream>

#include "api/run.hpp"
#include "base/stopwatch.hpp"
#include "circuit/noise.hpp"
#include "differential/cases.hpp"
#include "engines/engine.hpp"
#include "engines/registry.hpp"
#include "plan/calibration.hpp"
#include "plan/capped_cost.hpp"
#include "plan/jobs.hpp"
#include "result/convergence.hpp"
#include "support/gpu.hpp"

namespace psifos::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

std::uint64_t setting(const char* name, std::uint64_t unset) {
  return machine::positive_variable(name).value_or(unset);
}

/// One way of running one case.
class Attempt {
 public:
  Attempt(const Case& drawn, Options options, std::map<std::string, int>& uses)
      : drawn_(drawn), options_(std::move(options)), uses_(uses) {}

  void check_all() {
    EXPECT_TRUE(twice_if_unlucky(&Attempt::counts));
    EXPECT_TRUE(twice_if_unlucky(&Attempt::probabilities));
    EXPECT_TRUE(twice_if_unlucky(&Attempt::expectations));
    EXPECT_TRUE(state());
  }

 private:
  static constexpr std::uint64_t shots = 1000;
  static constexpr double deviations = 6;

  /// A long run makes so many comparisons that chance alone fails some. A fault fails again with other draws.
  AssertionResult twice_if_unlucky(AssertionResult (Attempt::*check)()) {
    sampled_ = false;
    AssertionResult first = (this->*check)();
    if (first || !sampled_) return first;
    options_.seed = *options_.seed + 1;
    return (this->*check)() << "; before that, " << first.message();
  }

  double rounding() const { return options_.precision == Precision::Single ? 2e-4 : 1e-9; }

  /// Nothing if a forced engine refuses the job when it is planned. A later failure is a fault.
  std::optional<Result> try_run(const Options& options, RunRequest request = {}) {
    if (!drawn_.readout.empty()) {
      noise::Model model;
      for (Qubit qubit = 0; qubit < drawn_.readout.size(); ++qubit)
        model.readout.push_back({"the test", {qubit}, drawn_.readout[qubit]});
      request.noise = std::make_shared<noise::Model>(model);
    }
    try {
      Result result = run(drawn_.circuit, options, {}, request);
      ++uses_["strategy " + result.plan.strategy];
      for (const plan::RegionReport& region : result.plan.regions) {
        ++uses_[region.engine + " on " + region.backend];
        if (!drawn_.readout.empty()) ++uses_[region.engine + " with noise"];
      }
      return result;
    } catch (const LimitError& error) {
      EXPECT_NE(options.engine, "auto") << error.what();
      EXPECT_THROW(explain(drawn_.circuit, options, {}, request), LimitError) << error.what();
      return std::nullopt;
    }
  }

  AssertionResult counts() {
    Options options = options_;
    options.shots = shots;
    options.tolerance = 0;
    options.max_bond = options.max_terms = {};
    options.cutoff = {};
    const std::optional<Result> result = try_run(options);
    if (!result) return AssertionSuccess();
    const Counts counts = counts_in(*result);
    // No luck explains an outcome that cannot occur.
    sampled_ = std::ranges::all_of(
        counts, [&](const auto& count) { return drawn_.probabilities.contains(count.first); });
    return counts_agree(counts, drawn_.probabilities);
  }

  AssertionResult probabilities() {
    Options options = options_;
    options.probabilities = true;
    const std::optional<Result> result = try_run(options);
    if (!result) return AssertionSuccess();
    sampled_ = result->only_row().sampling_error.has_value();
    const double sampling = sampled_ ? deviations * (*result->only_row().sampling_error + 1.0 / shots) : 0;
    return probabilities_agree(probabilities_in(*result), drawn_.probabilities,
                               rounding() + sampling + 2 * truncation_of(*result));
  }

  AssertionResult expectations() {
    const std::optional<Result> result = try_run(options_, {.observables = drawn_.observables});
    if (!result) return AssertionSuccess();
    for (std::size_t index = 0; index < drawn_.expectations.size(); ++index) {
      const Expectation& found = result->only_row().expectations.at(index);
      sampled_ = found.error_kind == ErrorKind::StandardError;
      if (found.error_kind == ErrorKind::Bound && options_.tolerance == 0) {
        if (!is_capped(*result)) return AssertionFailure() << "an exact run was truncated";
        ++uses_[options_.engine + " under a cap"];
      }
      const double allowed = 10 * rounding() + found.error * (sampled_ ? deviations : 1);
      if (std::abs(found.value - drawn_.expectations[index]) <= allowed) continue;
      return AssertionFailure() << fmt::format("observable {} is {} +- {}, expected {}", index, found.value,
                                               found.error, drawn_.expectations[index]);
    }
    return AssertionSuccess();
  }

  AssertionResult state() {
    if (!drawn_.state) return AssertionSuccess();
    StateVector found;
    const std::optional<Result> result =
        try_run(options_, {.embedded = {.final_state = [&](State& state) { found = amplitudes_of(state); }}});
    if (!result) return AssertionSuccess();
    return states_agree(found, *drawn_.state, rounding() + truncation_of(*result));
  }

  bool is_capped(const Result& result) const {
    return std::ranges::any_of(result.plan.regions, [&](const plan::RegionReport& region) {
      return plan::is_capped(*find_engine(region.engine), caps_of(options_));
    });
  }

  double truncation_of(const Result& result) const {
    EXPECT_LE(result.only_row().truncation_error, is_capped(result) ? largest_distance : options_.tolerance);
    return result.only_row().truncation_error;
  }

  const Case& drawn_;
  Options options_;
  std::map<std::string, int>& uses_;
  bool sampled_ = false;  ///< Whether the last check rested on random draws.
};

class Differential : public Planner, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") return;
    PSIFOS_NEED_GPU();
    options.backend = Backend::Cuda;
    card_ = machine::probe_gpu().card.value_or(machine::Card()).name;
  }

  void check_case(std::uint64_t seed) {
    const Case drawn = draw_case(seed, static_cast<std::uint32_t>(setting("PSIFOS_DIFFERENTIAL_QUBITS", 10)));
    RandomCircuits random(~seed);
    options.seed = seed;
    options.threads = 1 + static_cast<int>(random.below(3));
    options.precision = random.below(4) == 0 ? Precision::Single : Precision::Double;
    options.tolerance = random.below(5) == 0 ? 0.05 : 0;
    draw_caps(random);
    SCOPED_TRACE(
        fmt::format("PSIFOS_DIFFERENTIAL_SEED={}: {}, {} qubits, {} threads, {} precision, tolerance {} {}",
                    seed, drawn.shape, drawn.circuit.num_qubits, *options.threads,
                    options.precision == Precision::Single ? "single" : "double", options.tolerance,
                    flags_of(caps_of(options))));
    attempt(drawn, options, "auto");
    for (const Engine* engine : engines()) {
      if (!card_.empty() && !engine->kernel_family()) continue;
      if (is_too_slow(engine->name(), drawn)) continue;
      Options forced = options;
      forced.engine = engine->name();
      attempt(drawn, forced, forced.engine);
    }
    if (drawn.circuit.num_qubits > drawn.circuit.num_bits) return;  // No state vector holds a widened case.
    // Under a time limit, the saved rates choose the engines.
    Options steered = options;
    steered.time_limit = 1e7;
    for (const std::uint32_t slow_in_four : {4, 2}) {
      attempt(drawn, steered, "auto, with " + invent_rates(random, slow_in_four));
    }
  }

  /// By "ENGINE on BACKEND", "ENGINE with noise", "ENGINE under a cap" and "strategy NAME".
  std::map<std::string, int> uses;

 private:
  /// One case in three has caps, in any combination.
  void draw_caps(RandomCircuits& random) {
    const std::uint32_t chosen = random.below(3) == 0 ? 1 + random.below(7) : 0;
    options.max_bond.assign(chosen & 1, 2 + random.below(6));
    options.cutoff.assign(chosen >> 1 & 1, std::pow(0.1, 2 + random.below(3)));
    options.max_terms.assign(chosen >> 2, 8 << random.below(5));
  }

  /// These two take 4^n on deep circuits, and the reference 2^n.
  static bool is_too_slow(std::string_view engine, const Case& drawn) {
    if (engine == "density") return drawn.circuit.num_qubits > 7;
    const bool stays_small = drawn.shape == "Clifford" || drawn.shape == "shallow";
    return engine == "pauli" && drawn.circuit.num_bits > 6 && !stays_small;
  }

  static bool needs_trial(const Engine& engine) {
    return engine.kernel_family() != KernelFamily::Amplitudes && !engine.estimate({.num_qubits = 1}, {});
  }

  void attempt(const Case& drawn, const Options& given, const std::string& way) {
    SCOPED_TRACE(way);
    EXPECT_NO_THROW(Attempt(drawn, given, uses).check_all());
  }

  /// On slow kernels, a circuit that the reference can follow gets the plans of a large one: hand-overs, cuts
  /// and light cones. Returns what was slowed.
  std::string invent_rates(RandomCircuits& random, std::uint32_t slow_in_four) {
    constexpr double slowdown = 1e5;
    plan::Calibration calibration{.host = plan::built_in_host_rates(1), .cards = {}, .engine_factors = {}};
    for (SpaceRates* rates : {&calibration.host.double_precision, &calibration.host.single_precision}) {
      rates->amplitudes /= slowdown;
      rates->operations /= slowdown;
    }
    if (!card_.empty()) calibration.cards[card_] = calibration.host;
    std::string slowed = "slow kernels";
    for (const Engine* engine : engines()) {
      if (!needs_trial(*engine) || random.below(4) >= slow_in_four) continue;
      calibration.engine_factors[std::string(engine->name())] = slowdown * slowdown;
      slowed += fmt::format(", {}", engine->name());
    }
    const std::string key = plan::calibration_key(machine::host(), *options.threads);
    std::ofstream(plan::writable_calibration_path(key)) << plan::calibration_json(key, calibration);
    return slowed;
  }

  std::string card_;  ///< Empty on the CPU.
};

TEST_P(Differential, EveryEngineAndStrategyAgreesWithTheReference) {
  constexpr std::uint64_t quick_count = 84;
  const std::uint64_t first = setting("PSIFOS_DIFFERENTIAL_SEED", 1);
  const std::uint64_t count = setting("PSIFOS_DIFFERENTIAL_COUNT", quick_count);
  const auto seconds = static_cast<double>(setting("PSIFOS_DIFFERENTIAL_SECONDS", UINT64_MAX));
  const Stopwatch stopwatch;
  std::uint64_t done = 0;
  for (; done < count && stopwatch.seconds() < seconds; ++done) check_case(first + done);
  uses["circuits"] = static_cast<int>(done);
  for (const auto& [what, times] : uses) fmt::print("used\t{}\t{}\n", times, what);

  if (done < quick_count) return;  // A few seeds cannot reach everything.
  for (const Engine* engine : engines()) {
    if (GetParam() == "cuda" && !engine->kernel_family()) continue;
    EXPECT_GT(uses[fmt::format("{} on {}", engine->name(), GetParam())], 0) << engine->name() << " never ran";
    const Repertoire known = engine->repertoire();
    const auto was_used = [&](const char* how) {
      return uses[fmt::format("{} {}", engine->name(), how)] > 0;
    };
    EXPECT_TRUE(!known.noise_channels || was_used("with noise")) << engine->name();
    EXPECT_EQ(known.caps.contains(Cap::Cutoff), was_used("under a cap")) << engine->name();
  }
  for (const std::string strategy : {"single", "staged", "cut", "factorized", "cones"})
    EXPECT_GT(uses["strategy " + strategy], 0) << "no plan was " << strategy;
}

INSTANTIATE_TEST_SUITE_P(On, Differential, ::testing::Values("cpu", "cuda"),
                         [](const auto& space) { return space.param; });

}  // namespace
}  // namespace psifos::test
