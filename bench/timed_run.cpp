// Times calls of the library on one circuit, from memory to the answer, and prints JSON for bench/race.py.
// Parsing and starting the process or the device are left out; planning, allocation and sampling count.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/option_table.hpp"
#include "api/run.hpp"
#include "base/stopwatch.hpp"
#include "engines/dense/dense.hpp"
#include "formats/circuit_file.hpp"
#include "formats/qasm/qasm.hpp"
#include "formats/sweep_table.hpp"

namespace psifos {
namespace {

Options options_from(std::span<const std::string> flags) {
  Options options;
  for (const std::string_view flag : flags) {
    const std::size_t equals = flag.find('=');
    set_option(options, flag.substr(2, equals - 2), flag.substr(equals + 1));
  }
  return options;
}

void append(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

std::string first_shots_in_hex(const ShotTable& shots) {
  constexpr std::size_t most = 2000;
  std::string list;
  for (std::size_t shot = 0; shot < std::min(shots.shots(), most); ++shot) {
    std::string digits;
    for (const std::uint64_t word : shots.row(shot)) digits.insert(0, fmt::format("{:016x}", word));
    append(list, '"' + digits + '"');
  }
  return list;
}

std::string regions_of(const plan::Report& report) {
  std::string list;
  for (const plan::RegionReport& region : report.regions) {
    append(list, fmt::format(R"({{"engine": "{}", "backend": "{}"}})", region.engine, region.backend));
  }
  return list;
}

/// Of each row in turn.
std::string values_of(const Result& result) {
  std::string list;
  for (const Row& row : result.rows) {
    for (const Expectation& each : row.expectations) append(list, fmt::format("{}", each.value));
  }
  return list;
}

std::string amplitudes_of(const Outputs& outputs) {
  std::string list;
  for (const Complex each : outputs.small_outputs.amplitudes)
    append(list, fmt::format("[{}, {}]", each.real(), each.imag()));
  return list;
}

std::string members_of(const Truncation& truncation) {
  std::string list;
  const auto add = [&](std::string_view name, const auto& member) {
    if (member) append(list, fmt::format(R"("{}": {})", name, *member));
  };
  add("max_bond", truncation.max_bond);
  add("fidelity", truncation.fidelity);
  add("terms", truncation.terms);
  return list;
}

/// "VmRSS:" is the process's memory now, and "VmHWM:" the most so far. getrusage would count the parent's.
std::int64_t resident_bytes(std::string_view key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return 1024 * std::stoll(line.substr(key.size()));
  }
  return 0;
}

void warm_up(Options options) {
  if (!options.observables.empty()) options.observables = {"Z0"};
  if (!options.amplitudes.empty()) options.amplitudes = {"0"};
  run(parse_qasm("OPENQASM 3; qubit q; U(1, 2, 3) q;", "warm-up"), options);
}

int time_runs(const std::vector<std::string>& arguments) {
  if (arguments.size() < 2) {
    fmt::print(stderr, "usage: bench_timed_run FILE CALLS [--OPTION=VALUE]...\n");
    return 2;
  }
  Options options = options_from(std::span(arguments).subspan(2));
  const Circuit circuit = read_circuit(arguments[0], options.format);
  RunRequest request;
  if (const std::string path = std::exchange(options.sweep_path, {}); !path.empty())
    request.sweep = read_sweep_table(path, circuit.parameters, options.limits);
  warm_up(options);

  const std::int64_t bytes_before = resident_bytes("VmRSS:");
  std::string seconds;
  Result result;
  dense::PassCosts work;
  for (int calls = std::stoi(arguments[1]); calls > 0; --calls) {
    dense::take_work_done();
    const Stopwatch stopwatch;
    result = run(circuit, options, {}, request);
    append(seconds, fmt::format("{}", stopwatch.seconds()));
    work = dense::take_work_done();
  }
  fmt::print(R"({{"seconds": [{}], "shots": [{}], "plan": {{"strategy": "{}", "regions": [{}]}}, )", seconds,
             result.rows.at(0).shots ? first_shots_in_hex(*result.rows.at(0).shots) : "",
             result.plan.strategy, regions_of(result.plan));
  fmt::print(R"("amplitudes": [{}], )", amplitudes_of(result.rows.at(0)));
  fmt::print(R"("values": [{}], "truncation": {{{}}}, "bytes": {}, )", values_of(result),
             members_of(result.rows.at(0).truncation), resident_bytes("VmHWM:") - bytes_before);
  fmt::print("\"work\": {{\"passes\": {}, \"amplitudes_moved\": {}, \"multiply_adds\": {}}}}}\n", work.passes,
             work.amplitudes_moved, work.operations);
  return 0;
}

}  // namespace
}  // namespace psifos

int main(int argc, char** argv) try {
  return psifos::time_runs({argv + 1, argv + argc});
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
