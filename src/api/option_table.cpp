#include "api/option_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "base/number_ranges.hpp"
#include "engines/registry.hpp"
#include "formats/detector_list.hpp"
#include "formats/shot_formats.hpp"
#include "plan/caps.hpp"
#include "psifos/errors.hpp"
#include "result/distribution.hpp"
#include "result/shard_range.hpp"

namespace psifos {
namespace {

constexpr std::uint64_t max_threads = 4096;
constexpr std::uint64_t max_device = 1023;

using Names = std::vector<std::string_view>;
using Units = std::initializer_list<std::pair<std::string_view, double>>;

void require(bool holds, std::string_view rule) {
  if (!holds) throw InputError(std::string(rule));
}

/// "a, b or c".
std::string alternatives(const Names& names) {
  std::string text;
  for (const std::string_view& name : names) {
    if (!text.empty()) text += &name == &names.back() ? " or " : ", ";
    text += name;
  }
  return text;
}

std::size_t choice(std::string_view text, const Names& names) {
  const auto found = std::ranges::find(names, text);
  require(found != names.end(), alternatives(names));
  return found - names.begin();
}

Names engine_names() {
  Names names = {"auto"};
  for (const Engine* engine : engines()) names.push_back(engine->name());
  return names;
}

Names shot_format_list() {
  return {shot_format_names.begin(), shot_format_names.end()};
}

std::uint64_t whole_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value >= least && value <= most,
          fmt::format("a whole number from {} to {}", least, most));
  return value;
}

/// A finite number followed by one of `units`, in any letter case, times that unit's factor.
std::optional<double> quantity(std::string_view text, Units units = {{"", 1}}) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) return std::nullopt;
  std::string unit(end, text.data() + text.size());
  unit.erase(0, unit.find_first_not_of(' '));
  for (char& letter : unit) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const auto& [name, factor] : units) {
    if (unit == name && std::isfinite(value * factor)) return value * factor;
  }
  return std::nullopt;
}

void set_memory_limit(Options& options, std::string_view text) {
  // A lone letter is binary, as in Slurm's --mem.
  const Units units = {{"", 1},       {"b", 1},        {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},
                       {"m", 0x1p20}, {"mib", 0x1p20}, {"mb", 1e6},     {"g", 0x1p30},   {"gib", 0x1p30},
                       {"gb", 1e9},   {"t", 0x1p40},   {"tib", 0x1p40}, {"tb", 1e12}};
  const double bytes = quantity(text, units).value_or(0);
  require(bytes >= 1 && bytes <= 0x1p64, "a size from 1 byte to 2^64, such as 512MiB, 4GiB or 4GB");
  options.memory_limit = bytes == 0x1p64 ? UINT64_MAX : static_cast<std::uint64_t>(bytes);
}

double duration(std::string_view text) {
  const Units units = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
  const double seconds = quantity(text, units).value_or(0);
  require(seconds > 0, "a positive time, such as 90s, 15min or 2h");
  return seconds;
}

void set_tolerance(Options& options, std::string_view text) {
  const double tolerance = quantity(text).value_or(-1);
  require(tolerance >= 0 && tolerance < 1, "a number that is at least 0 and below 1");
  options.tolerance = tolerance;
}

/// Adds what `read` makes of each of some values with commas between.
template <class Value, class Read>
void add_each(std::vector<Value>& values, std::string_view text, const Read& read) {
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t end = std::min(text.find(',', first), text.size());
    std::string_view item = text.substr(first, end - first);
    if (first > 0 && item.starts_with(' ')) item.remove_prefix(1);
    values.push_back(read(item));
    first = end + 1;
  }
}

std::uint64_t size_cap(std::string_view text) {
  // A count of terms is as often written 1e6.
  const double size = quantity(text).value_or(0);
  require(size >= 1 && size <= 0x1p53 && size == std::floor(size),
          "a whole number from 1 to 2^53, or several with commas between");
  return static_cast<std::uint64_t>(size);
}

double cutoff_value(std::string_view text) {
  const double cutoff = quantity(text).value_or(-1);
  require(cutoff >= 0 && cutoff < 1,
          "a number that is at least 0 and below 1, or several with commas between");
  return cutoff + 0.0;
}

void add_subsystem(std::vector<std::string>& subsystems, std::string_view text) {
  require(number_ranges(text).has_value(), "qubits' numbers and ranges with commas, such as 0,4-7");
  subsystems.emplace_back(text);
}

void set_parameter(Options& options, std::string_view text) {
  const std::size_t equals = text.find('=');
  require(equals != std::string_view::npos && equals > 0, "NAME=VALUE, such as theta=0.5");
  const std::optional<double> value = quantity(text.substr(equals + 1));
  if (!value) throw InputError("NAME=VALUE with a finite decimal number as the value, such as theta=0.5");
  require(options.parameters.emplace(text.substr(0, equals), *value).second, "given only once for each name");
}

void set_shard(Options& options, std::string_view text) try {
  const std::size_t slash = text.find('/');
  require(slash != std::string_view::npos, "");
  const std::uint64_t count = whole_number(text.substr(slash + 1), 1, shard::most_shards);
  const std::uint64_t index = whole_number(text.substr(0, slash), 0, count - 1);
  options.shard = {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(count)};
} catch (const InputError&) {
  throw InputError(
      fmt::format("I/N, such as 0/4, with I from 0 to N - 1, and N from 1 to {}", shard::most_shards));
}

std::vector<OptionDefinition> make_table() {
  using Text = std::string_view;
  constexpr EnumSet<Use> running = {Use::Run};
  constexpr EnumSet<Use> sampling = {Use::Sample, Use::Detect};
  constexpr EnumSet<Use> detecting = {Use::Detect};
  return {
      {{"shots", "N", "How many shots to draw", "1024, or none if another output is asked for"},
       [](Options& options, Text text) { options.shots = whole_number(text, 1, max_shots); }},
      {{"seed", "S", "Makes the shots repeat, on any number of threads", "drawn at random and reported"},
       [](Options& options, Text text) { options.seed = whole_number(text, 0, UINT64_MAX); }},
      {{"probabilities", "", "List the probability of each outcome"},
       [](Options& options, Text text) {
         options.probabilities = choice(text, {"false", "true"}) == 1;
       },
       running,
       [](const Options& options) { return options.probabilities; }},
      {{"state", "OUT.npy", "Write the state before the final measurements as a NumPy array"},
       [](Options& options, Text text) {
         require(!text.empty(), "a file's name");
         options.state_path = text;
       },
       running,
       [](const Options& options) { return !options.state_path.empty(); }},
      {{"observable", "TEXT|@FILE",
        "Take the expectation of a Pauli sum, such as '0.5*Z0 Z1 - X3'; repeat it for each", "", true},
       [](Options& options, Text text) {
         require(text != "@", "a Pauli sum, or @ and a file's name");
         options.observables.emplace_back(text);
       },
       running,
       [](const Options& options) { return !options.observables.empty(); }},
      {{"amplitude", "BITS|@FILE",
        "Give the amplitude of a basis state, with qubit 0 rightmost, or of one on each line of a file; "
        "repeat it for more",
        "", true},
       [](Options& options, Text text) {
         require(!text.empty() && text != "@", "a string of 0 and 1, or @ and a file's name");
         options.amplitudes.emplace_back(text);
       },
       running,
       [](const Options& options) { return !options.amplitudes.empty(); }},
      {{"density-matrix", "QUBITS",
        "Give the reduced density matrix of some qubits, such as 0,4-7; repeat it for each", "", true},
       [](Options& options, Text text) { add_subsystem(options.density_matrices, text); },
       running,
       [](const Options& options) { return !options.density_matrices.empty(); }},
      {{"entropy", "QUBITS", "Give the von Neumann entropy of some qubits, in bits; repeat it for each", "",
        true},
       [](Options& options, Text text) { add_subsystem(options.entropies, text); },
       running,
       [](const Options& options) { return !options.entropies.empty(); }},
      {{"gradient", "", "Give the derivative of each observable by each of the circuit's inputs"},
       [](Options& options, Text text) {
         options.gradient = choice(text, {"false", "true"}) == 1;
       },
       running,
       [](const Options& options) { return options.gradient; }},
      {{"param", "NAME=VALUE", "Give one of the circuit's inputs its value; repeat it for each", "", true},
       set_parameter},
      {{"sweep", "TABLE.csv", "Run once for each row of a table whose header names inputs"},
       [](Options& options, Text text) {
         require(!text.empty(), "a file's name");
         options.sweep_path = text;
       },
       running,
       [](const Options& options) { return !options.sweep_path.empty(); }},
      {{"noise", "FILE.json", "Add the channels and readout errors of a noise file", "no noise"},
       [](Options& options, Text text) {
         require(!text.empty(), "a file's name");
         options.noise_path = text;
       }},
      {{"mitigate", "", "Estimate from the counts the probabilities without readout error"},
       [](Options& options, Text text) {
         options.mitigate = choice(text, {"false", "true"}) == 1;
       },
       running,
       [](const Options& options) { return options.mitigate; }},
      {{"format", "NAME", "The circuit's format: qasm, stim, qsim, or auto to follow the file's extension",
        "auto"},
       [](Options& options, Text text) {
         choice(text, {"auto", "qasm", "stim", "qsim"});
         options.format = text;
       }},
      {{"engine", "NAME", "How to simulate: " + alternatives(engine_names()), "auto"},
       [](Options& options, Text text) {
         choice(text, engine_names());
         options.engine = text;
       }},
      {{"backend", "NAME", "Where kernels run: auto, cpu or cuda", "auto"},
       [](Options& options, Text text) {
         options.backend = static_cast<Backend>(choice(text, {"auto", "cpu", "cuda"}));
       }},
      {{"batch", "WHEN",
        "When sweeps, gradients and trajectories run as one batch: always where they can, never, or auto "
        "where that is faster",
        "auto"},
       [](Options& options, Text text) {
         options.batch = static_cast<Batching>(choice(text, {"auto", "always", "never"}));
       },
       running,
       [](const Options& options) { return options.batch != Batching::Auto; }},
      {{"precision", "NAME", "The precision of a state vector: double or single", "double"},
       [](Options& options, Text text) {
         options.precision = static_cast<Precision>(choice(text, {"double", "single"}));
       }},
      {{"threads", "N", "The most CPU threads to use", "the cores that the job may use"},
       [](Options& options, Text text) {
         options.threads = static_cast<int>(whole_number(text, 1, max_threads));
       }},
      {{"device", "N", "Which of the visible GPUs to use, from 0", "the first usable one"},
       [](Options& options, Text text) {
         options.device = static_cast<int>(whole_number(text, 0, max_device));
       }},
      {{"memory-limit", "SIZE", "The most memory to use, on the host and on the GPU, such as 4GiB",
        "what is available"},
       set_memory_limit},
      {{"time-limit", "TIME", "Refuse or stop a run that takes longer, such as 90s, 15min or 2h", "none"},
       [](Options& options, Text text) { options.time_limit = duration(text); }},
      {{"tolerance", "EPS",
        "Allow truncation that moves the state by at most this 2-norm, or a Pauli sum by this share of its "
        "coefficients",
        "0, which is exact"},
       set_tolerance,
       running,
       [](const Options& options) { return options.tolerance != 0; }},
      {{"max-bond", "N", "Cap the bonds of an MPS; several values, such as 16,32,64, give a run with each",
        "none", true},
       [](Options& options, Text text) { add_each(options.max_bond, text, size_cap); }},
      {{"cutoff", "C",
        "Drop Pauli strings with a smaller coefficient, and Schmidt values of a smaller joint weight; "
        "several values give a run with each",
        "0, which is exact", true},
       [](Options& options, Text text) { add_each(options.cutoff, text, cutoff_value); }},
      {{"max-terms", "N", "Keep only so many Pauli strings, the largest; several values give a run with each",
        "none", true},
       [](Options& options, Text text) { add_each(options.max_terms, text, size_cap); },
       running,
       [](const Options& options) { return !options.max_terms.empty(); }},
      {{"shard", "I/N",
        "Run share I, from 0, of N shares of the shots, trajectories, rows or slices; it needs --seed",
        "the whole job"},
       set_shard},
      {{"checkpoint", "DIR",
        "Save progress in a folder, and resume from it; --time-limit then saves and stops", "none"},
       [](Options& options, Text text) {
         require(!text.empty(), "a folder's name");
         options.checkpoint_path = text;
       }},
      {{"checkpoint-interval", "TIME", "With --checkpoint: the time from one save to the next", "15min"},
       [](Options& options, Text text) { options.checkpoint_interval = duration(text); }},
      {{"limit", "NAME=N", "Change a limit on the job's size, such as qubits=2000000; repeat it for each", "",
        true},
       [](Options& options, Text text) { set_limit(options.limits, text); }},
      {{"machine", "DOCTOR.json", "With explain: plan for the node that `psifos doctor --json` described",
        "this node"},
       [](Options& options, Text text) {
         require(!text.empty(), "a file's name");
         options.machine_path = text;
       }},
      {{"out", "FILE", "Write the shots to a file", "standard output"},
       [](Options& options, Text text) {
         require(!text.empty() && text != "-", "a file's name");
         options.out_path = text;
       },
       sampling,
       [](const Options& options) { return !options.out_path.empty(); }},
      {{"out_format", "NAME", "How shots are written: " + alternatives(shot_format_list()), "01"},
       [](Options& options, Text text) {
         choice(text, shot_format_list());
         options.out_format = text;
       },
       sampling,
       [](const Options& options) { return options.out_format != "01"; }},
      {{"append_observables", "", "Write the observables after each shot's detectors"},
       [](Options& options, Text text) {
         options.append_observables = choice(text, {"false", "true"}) == 1;
       },
       detecting,
       [](const Options& options) { return options.append_observables; }},
      {{"prepend_observables", "", "Write the observables before each shot's detectors"},
       [](Options& options, Text text) {
         options.prepend_observables = choice(text, {"false", "true"}) == 1;
       },
       detecting,
       [](const Options& options) { return options.prepend_observables; }},
      {{"obs_out", "FILE", "Write the observables to a file of their own", "none"},
       [](Options& options, Text text) {
         require(!text.empty() && text != "-", "a file's name");
         options.obs_out_path = text;
       },
       detecting,
       [](const Options& options) { return !options.obs_out_path.empty(); }},
      {{"obs_out_format", "NAME", "As --out_format, for --obs_out", "01"},
       [](Options& options, Text text) {
         choice(text, shot_format_list());
         options.obs_out_format = text;
       },
       detecting,
       [](const Options& options) { return options.obs_out_format != "01"; }},
      {{"postselect", "LIST",
        "Discard the shots in which one of these detectors fires: all, or such as 0,4-7", "none"},
       [](Options& options, Text text) {
         check_detector_list(text);
         options.postselect = text;
       },
       detecting,
       [](const Options& options) { return !options.postselect.empty(); }},
  };
}

std::vector<OptionDefinition> table_for(Use use) {
  std::vector<OptionDefinition> table(all_options().begin(), all_options().end());
  std::erase_if(table, [use](const OptionDefinition& each) { return !each.uses.contains(use); });
  return table;
}

void refuse_meaningless(const Options& options, Use use) {
  constexpr std::array<std::string_view, 3> commands = {"run", "sample", "detect"};
  for (const OptionDefinition& definition : all_options()) {
    if (definition.uses.contains(use) || !definition.is_set(options)) continue;
    throw InputError(fmt::format("--{} has no meaning for `{}`", definition.text.name,
                                 commands.at(static_cast<std::size_t>(use))));
  }
}

void check_lists_of_caps(const Options& options, Use use) {
  const std::size_t runs = num_capped_runs(options);
  const auto check = [&](std::string_view name, std::size_t size) {
    if (size <= 1) return;
    if (use != Use::Run)
      throw InputError(fmt::format("--{} has {} values, but may have several only for `run`", name, size));
    if (size == runs) return;
    throw InputError(fmt::format(
        "--{} has {} values and another cap has {}, but lists go together by position, so each must have "
        "one value or as many as the longest",
        name, size, runs));
  };
  check("max-bond", options.max_bond.size());
  check("cutoff", options.cutoff.size());
  check("max-terms", options.max_terms.size());
}

}  // namespace

std::span<const OptionDefinition> all_options() {
  static const std::vector<OptionDefinition> table = make_table();
  return table;
}

std::span<const OptionDefinition> option_table(Use use) {
  static const std::array tables = {table_for(Use::Run), table_for(Use::Sample), table_for(Use::Detect)};
  return tables.at(static_cast<std::size_t>(use));
}

void set_option(Options& options, std::string_view name, std::string_view value) {
  Names names;
  for (const OptionDefinition& definition : all_options()) {
    names.push_back(definition.text.name);
    if (definition.text.name != name) continue;
    try {
      return definition.set(options, value);
    } catch (const InputError& rule) {
      throw InputError(fmt::format("--{} is '{}', but must be {}", name, value, rule.what()));
    }
  }
  throw InputError(fmt::format("there is no option '{}'; use {}", name, alternatives(names)));
}

void validate(const Options& options, Use use) {
  refuse_meaningless(options, use);
  Options scratch;
  const auto check = [&](std::string_view name, const auto& value) {
    if (value) set_option(scratch, name, fmt::format("{}", *value));
  };
  if (use == Use::Run || options.shots != 0U) check("shots", options.shots);
  if (options.shots)
    check_limit(options.limits, &Limits::shots, *options.shots, fmt::format("--shots is {}", *options.shots));
  check("format", std::optional(options.format));
  check("engine", std::optional(options.engine));
  check("threads", options.threads);
  check("device", options.device);
  check("memory-limit", options.memory_limit);
  check("time-limit", options.time_limit);
  check("checkpoint-interval", options.checkpoint_interval);
  require(!options.checkpoint_interval || !options.checkpoint_path.empty(),
          "--checkpoint-interval needs --checkpoint, which names the folder to save in");
  check("tolerance", std::optional(options.tolerance));
  for (const std::uint64_t bond : options.max_bond) check("max-bond", std::optional(bond));
  for (const double cutoff : options.cutoff) check("cutoff", std::optional(cutoff));
  for (const std::uint64_t terms : options.max_terms) check("max-terms", std::optional(terms));
  check_lists_of_caps(options, use);
  if (use != Use::Run) {
    check("out_format", std::optional(options.out_format));
    check("obs_out_format", std::optional(options.obs_out_format));
    if (!options.postselect.empty()) check("postselect", std::optional(options.postselect));
  }
  if (const std::optional<Shard>& shard = options.shard)
    set_option(scratch, "shard", fmt::format("{}/{}", shard->index, shard->count));
}

}  // namespace psifos
