// The files that Psifos writes and reads again. Their seeds are made by running small jobs.

#include <fmt/core.h>

#include <set>

#include "api/option_table.hpp"
#include "api/run.hpp"
#include "checkpoint/contents.hpp"
#include "circuit/noise.hpp"
#include "formats/noise_file.hpp"
#include "formats/qasm/qasm.hpp"
#include "formats/result_writers.hpp"
#include "formats/shard_reader.hpp"
#include "fuzz/target.hpp"
#include "machine/hardware.hpp"
#include "psifos/errors.hpp"
#include "shard/merge.hpp"
#include "support/process.hpp"

namespace psifos::fuzz {
namespace {

using Settings = std::vector<std::pair<std::string_view, std::string_view>>;

struct Job {
  Circuit circuit;
  Options options;
  RunRequest request;
};

const machine::Hardware& small_hardware() {
  static const machine::Hardware hardware = [] {
    machine::Hardware node = machine::hardware_for({});
    node.host.l2_bytes = 2 << 10;  // So that a small state takes several passes.
    node.host.memory_bytes = 64 << 20;
    return node;
  }();
  return hardware;
}

Job job_of(const std::string& body, const Settings& settings, bool noisy = false) {
  Job job;
  job.circuit = parse_qasm("include \"stdgates.inc\"; input float a; bit[4] c;" + body, "job.qasm");
  job.options.seed = 1;
  job.options.threads = 1;
  job.options.backend = Backend::Cpu;
  job.options.parameters = {{"a", 0.3}};
  for (const auto& [name, value] : settings) set_option(job.options, name, value);
  job.request.embedded.hardware = &small_hardware();
  if (noisy) {
    job.request.noise = std::make_shared<noise::Model>(parse_noise(
        R"({"gates": [{"on": ["cx"], "channel": "depolarizing", "p": 0.1}], "readout": [{"p01": 0.1}]})",
        "noise"));
  }
  return job;
}

/// Between them they save the states of every engine that a small job can stop in.
std::vector<Job> make_jobs() {
  const auto layers = [](int width, int depth = 2) {
    return fmt::format(
        "qubit[{}] q; for int l in [1:{}] for int i in [0:{}] {{ ry(a * (l + i)) q[i]; cx q[i], q[i + 1]; }}",
        width, depth, width - 2);
  };
  const std::string feedback =
      layers(4) + "c[0] = measure q[0]; if (c[0]) rx(1) q[1]; reset q[2]; h q; c = measure q;";
  const std::string with_matrix = "gate g x, y { h x; cx x, y; } pow(0.5) @ g q[0], q[10];";
  const std::string halves =
      "qubit[10] q; qubit[10] r; for int l in [1:2] { ry(a) q; ry(l) r; for int k in [1:3] for int i in "
      "[0:9] {"
      "cx q[i], q[(i + k) % 10]; cx r[i], r[(i + k) % 10]; rx(k) q[i]; rx(k) r[i]; } if (l == 1) cz q[0], "
      "r[0]; }";
  const std::string clifford = "qubit[4] q; h q[0]; cx q[0], q[1]; cx q[2], q[3]; c = measure q;";
  const std::pair<std::string_view, std::string_view> observed{"observable", "Z0 Z1 + 0.5 X3"};
  std::vector<Job> jobs{
      job_of(layers(11, 3) + with_matrix, {{"engine", "dense"}, {"shots", "4"}, {"precision", "single"}}),
      job_of(feedback, {{"engine", "dense"}, {"shots", "6"}, {"probabilities", "true"}, observed}),
      job_of(feedback, {{"engine", "mps"}, {"shots", "4"}, {"tolerance", "0.01"}}),
      job_of(feedback, {{"engine", "sparse"}, {"shots", "4"}}),
      job_of(layers(4), {{"engine", "pauli"}, observed}),
      job_of(layers(4), {{"engine", "density"}, {"shots", "6"}, {"mitigate", "true"}}, true),
      job_of(layers(4), {{"engine", "trajectory"}, {"shots", "6"}, {"probabilities", "true"}, observed},
             true),
      job_of(clifford, {{"shots", "20"}, {"probabilities", "true"}}, true),
      job_of(halves, {{"engine", "cut"}, {"shots", "2"}, {"precision", "single"}}),
      job_of(layers(7), {{"engine", "dense"}, {"gradient", "true"}, observed}),
      job_of("qubit[4] q; rx(a) q[0]; ry(a) q[3];", {{"engine", "sparse"}, {"gradient", "true"}, observed}),
      job_of(layers(4), {{"shots", "3"}, observed}),
  };
  jobs.back().options.parameters.clear();
  jobs.back().request.sweep = sweep_table_of({"a"}, {{0.1}, {0.2}, {0.3}});
  return jobs;
}

const std::vector<Job>& jobs() {
  static const std::vector<Job> all = make_jobs();
  return all;
}

/// Writes both forms of a result, and returns the JSON.
std::string written(const Result& result) {
  std::string json;
  write_text(result, [](std::string_view) {});
  write_json(result, [&](std::string_view text) { json += text; });
  return json;
}

/// A job's shards, each ended by a zero byte.
void read_shards(std::string_view bytes) {
  std::vector<NamedShard> shards;
  while (!bytes.empty()) {
    const std::string_view json = bytes.substr(0, bytes.find('\0'));
    shards.push_back({"fuzzed.json", shard::parse(json, "fuzzed.json")});
    bytes.remove_prefix(std::min(json.size() + 1, bytes.size()));
  }
  written(shard::merge(shards, {}, 1 << 20));
}

std::vector<std::string> shard_seeds() {
  std::vector<std::string> seeds;
  for (const Job& job : jobs()) {
    const std::uint32_t count = 1 + seeds.size() % 2;
    std::string& seed = seeds.emplace_back();
    Options options = job.options;
    for (std::uint32_t index = 0; index < count; ++index) {
      options.shard = Shard{index, count};
      Result result = run(job.circuit, options, {}, job.request);
      // Times would make each run's seeds differ.
      result.seconds = {};
      result.plan.actual_seconds = 0;
      for (plan::RegionReport& region : result.plan.regions) region.actual_seconds = 0;
      seed += written(result) + '\0';
    }
  }
  return seeds;
}

const test::TemporaryFolder& folder() {
  static const test::TemporaryFolder own;
  return own;
}

constexpr const char* checkpoint_name = "job.checkpoint";

/// Throws Stopped if the run lasts to that many polls.
Result run_saving(const Job& job, std::size_t polls) {
  Options options = job.options;
  options.checkpoint_path = folder().path().string();
  Callbacks callbacks;
  callbacks.stop_requested = [&polls] { return polls-- == 0; };
  return run(job.circuit, options, callbacks, job.request);
}

/// The first byte picks a job. The rest are the values of its checkpoint, which get true checksums here, so
/// that damage reaches the engines' loaders. A first byte that picks no job leaves the rest as a whole file.
void read_checkpoint(std::string_view bytes) {
  const std::size_t number = bytes.empty() ? jobs().size() : static_cast<unsigned char>(bytes.front());
  bytes.remove_prefix(bytes.empty() ? 0 : 1);
  if (number >= jobs().size()) {
    checkpoint::parse(bytes, checkpoint_name);
    return;
  }
  std::string file;
  checkpoint::Writer out([&](std::string_view piece) { file += piece; });
  out.raw(std::as_bytes(std::span(bytes)));
  out.finish();
  folder().write(checkpoint_name, file);
  written(run_saving(jobs()[number], SIZE_MAX));
}

std::string values_in(std::string_view file) {
  checkpoint::Reader in(
      [&](std::span<char> bytes) { file.remove_prefix(file.copy(bytes.data(), bytes.size())); }, file.size(),
      checkpoint_name);
  std::string values;
  try {
    in.raw(UINT64_MAX, [&](std::uint64_t /*offset*/, std::span<const std::byte> piece) {
      values.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    });
  } catch (const InputError&) {
    // Only the end of the values stops that reading.
  }
  return values;
}

std::vector<std::string> checkpoint_seeds() {
  std::set<std::string> seeds;
  const std::filesystem::path path = folder().path() / checkpoint_name;
  for (std::size_t number = 0; number < jobs().size(); ++number) {
    for (std::size_t polls = 1;; polls += 1 + polls / 4) {
      std::filesystem::remove(path);
      try {
        run_saving(jobs()[number], polls);
        break;
      } catch (const Stopped&) {
        const std::string file = test::read_file(path);
        if (seeds.empty()) seeds.insert('\xFF' + file);
        seeds.insert(static_cast<char>(number) + values_in(file));
      }
    }
  }
  return {seeds.begin(), seeds.end()};
}

}  // namespace

std::vector<Target> stored_targets() {
  return {{"shard", read_shards, shard_seeds, {"null", "[]", "{}", "\"\""}, 3000},
          {"checkpoint",
           read_checkpoint,
           checkpoint_seeds,
           {"\xFF\xFF\xFF\xFF\x0F", "\xF0\x7F", "\xEF\x7F"},
           5000}};
}

}  // namespace psifos::fuzz
