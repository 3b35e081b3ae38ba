// Times a compiled sampler of the public API on one circuit, and prints JSON for bench/race.py.
// It tallies with every detector post-selected, or packs detectors and observables into one reused buffer.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/stopwatch.hpp"
#include "psifos/psifos.hpp"
#include "psifos/v1/sampler.hpp"

namespace psifos {
namespace {

/// As in bench/harness/sampling.py.
struct Counts {
  std::uint64_t shots = 0;
  std::uint64_t discards = 0;
  std::uint64_t errors = 0;
  std::uint64_t ones = 0;
  std::uint64_t squared_ones = 0;
};

class Work {
 public:
  Work(const std::string& path, bool tallied, const Options& options)
      : sampler_(v1::Sampler::read(path, Sampled::Detectors, options)), tallied_(tallied) {}

  const v1::Sampler& sampler() const { return sampler_; }
  std::size_t row_bytes() const { return sampler_.row_bytes(Observables::Appended); }

  void call(std::uint64_t batch) {
    if (tallied_) {
      tally_ = sampler_.tally(batch);
      return;
    }
    rows_.resize(batch * row_bytes());
    sampler_.sample(batch, rows_, Observables::Appended);
  }

  /// The first call, which touches the buffer, is not timed.
  double seconds_a_shot(std::uint64_t batch, double seconds) {
    call(batch);
    const Stopwatch stopwatch;
    for (std::uint64_t shots = batch;; shots += batch) {
      call(batch);
      const double elapsed = stopwatch.seconds();
      if (elapsed >= seconds) return elapsed / static_cast<double>(shots);
    }
  }

  /// Tries the sizes that the peers try.
  std::uint64_t best_batch(double seconds) {
    constexpr std::uint64_t most_shots = std::uint64_t{1} << 30;
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 31;
    constexpr double long_call = 0.05;
    constexpr double longest_call = 5;
    std::uint64_t best = 0;
    double least = HUGE_VAL;
    double before = HUGE_VAL;
    for (std::uint64_t batch = 256; batch <= most_shots; batch *= 4) {
      if (!tallied_ && best != 0 && batch * row_bytes() > most_bytes) break;
      const double each = seconds_a_shot(batch, seconds);
      // Small batches can be quick by the luck of holding no slow shot, so the last one is the measure.
      const bool gains = each < 0.9 * std::exchange(before, each);
      if (each < least) best = batch;
      least = std::min(least, each);
      if (each * static_cast<double>(batch) > (gains ? longest_call : long_call)) break;
    }
    return best;
  }

  /// Of the last call, and of more for so long, since one small batch would be a weak check.
  Counts counts(std::uint64_t batch, double seconds) {
    Counts counts;
    const Stopwatch stopwatch;
    for (count_last_call(counts); stopwatch.seconds() < seconds; count_last_call(counts)) call(batch);
    return counts;
  }

 private:
  void count_last_call(Counts& counts) const {
    counts.shots += tally_.shots;
    counts.discards += tally_.discards;
    counts.errors += tally_.errors;
    constexpr std::size_t checked_bytes = std::size_t{1} << 24;
    const std::size_t width = row_bytes();
    const std::uint64_t detectors = sampler_.num_detectors();
    for (std::size_t at = 0; at < std::min(rows_.size(), checked_bytes); at += width) {
      const auto row = std::span(rows_).subspan(at, width);
      std::uint64_t ones = 0;
      for (const std::uint8_t byte : row) ones += static_cast<std::uint64_t>(std::popcount(byte));
      std::uint64_t flips = 0;
      for (std::uint64_t bit = detectors; bit < 8 * width; ++bit) flips += (row[bit / 8] >> (bit % 8)) & 1U;
      ++counts.shots;
      counts.discards += ones > flips ? 1 : 0;
      counts.errors += ones == flips && flips > 0 ? 1 : 0;
      counts.ones += ones;
      counts.squared_ones += ones * ones;
    }
  }

  v1::Sampler sampler_;
  bool tallied_;
  Tally tally_;
  std::vector<std::uint8_t> rows_;
};

int time_sampler(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4 || (arguments[1] != "tallies" && arguments[1] != "events")) {
    fmt::print(stderr,
               "usage: bench_timed_sampler FILE tallies|events SECONDS BATCH|best [--OPTION=VALUE]...\n");
    return 2;
  }
  Options options;
  for (const std::string& flag : std::span(arguments).subspan(4)) {
    const std::size_t equals = flag.find('=');
    if (!flag.starts_with("--") || equals == std::string::npos)
      throw InputError(fmt::format("'{}' must have the form --OPTION=VALUE", flag));
    v1::set_option(options, flag.substr(2, equals - 2), flag.substr(equals + 1));
  }
  const double seconds = std::stod(arguments[2]);
  v1::Sampler::parse("X_ERROR(0.1) 0\nM 0\nDETECTOR rec[-1]", Sampled::Detectors, options).tally(1);

  if (arguments[1] == "tallies") options.postselect = "all";
  const Stopwatch stopwatch;
  Work work(arguments[0], arguments[1] == "tallies", options);
  work.call(1);
  const double compiling = stopwatch.seconds();
  const std::uint64_t batch =
      arguments[3] == "best" ? work.best_batch(seconds / 10) : std::stoull(arguments[3]);
  if (batch == 0 || work.row_bytes() == 0) throw InputError("a batch needs a shot, and a shot needs a bit");
  const double each = work.seconds_a_shot(batch, seconds);
  const Counts counts = work.counts(batch, seconds / 10);
  fmt::print(R"({{"seconds": {}, "compile_seconds": {}, "batch": {}, "row_bytes": {}, )", each, compiling,
             batch, work.row_bytes());
  fmt::print("\"counts\": [{}, {}, {}, {}, {}], \"plan\": {}}}\n", counts.shots, counts.discards,
             counts.errors, counts.ones, counts.squared_ones, work.sampler().plan().json);
  return 0;
}

}  // namespace
}  // namespace psifos

int main(int argc, char** argv) try {
  return psifos::time_sampler({argv + 1, argv + argc});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
