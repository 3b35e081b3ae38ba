#include "formats/shard_reader.hpp"

#include <algorithm>
#include <cmath>

#include "base/json_document.hpp"
#include "base/text.hpp"
#include "formats/shard_field.hpp"
#include "formats/small_demand.hpp"
#include "formats/tally_json.hpp"
#include "formats/text_buffer.hpp"
#include "result/outcomes.hpp"
#include "result/shard_record.hpp"

namespace psifos::shard {
namespace {

std::string read_text(const Field& field) {
  return field.text();
}

void check_format(const Field& field, std::uint64_t known) {
  field.require(field.whole() == known, fmt::format("{} for this version of Psifos", known));
}

Facts read_facts(const Field& field) {
  Facts facts;
  field.each_member([&](const std::string& name, const Field& value) { facts[name] = value.text(); });
  return facts;
}

Distribution read_outcomes(const Field& field, std::span<const Register> registers) {
  Distribution table(reported_bits(registers));
  std::vector<std::uint64_t> outcome;
  field.each_member([&](const std::string& key, const Field& weight) {
    weight.require(read_key(key, registers, outcome), "named by a digit for each bit of the registers");
    table.add(outcome, weight.real());
  });
  table.sort();
  return table;
}

Distribution read_counts(const Field& field, std::span<const Register> registers, std::uint64_t shots) {
  Distribution counts = read_outcomes(field, registers);
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const double count = counts.weight(index);
    field.require(count >= 1 && count == std::floor(count), "whole numbers above 0");
  }
  field.require(counts.total() == static_cast<double>(shots),
                fmt::format("counts of {} shots in all, not of {}", shots, counts.total()));
  return counts;
}

Expectation read_value(const Field& field) {
  Expectation each{field["value"].real(), field["error"].amount()};
  if (!field.has("error_kind")) return each;
  for (const ErrorKind kind : {ErrorKind::None, ErrorKind::Bound, ErrorKind::StandardError}) {
    if (field["error_kind"].text() == name_of(kind)) each.error_kind = kind;
  }
  field["error_kind"].require(field["error_kind"].text() == name_of(each.error_kind),
                              R"("bound" or "standard_error")");
  return each;
}

std::vector<double> read_by_input(const Field& field, std::span<const std::string> inputs) {
  std::vector<double> values;
  for (const std::string& name : inputs) values.push_back(field[name].real());
  return values;
}

Truncation read_truncation(const Field& field) {
  const auto size = [&](std::string_view key) {
    return field.has(key) ? std::optional(field[key].whole()) : std::nullopt;
  };
  const std::optional<double> fidelity = field.amount_if("fidelity");
  if (fidelity) field["fidelity"].require(*fidelity <= 1, "at most 1");
  return {size("max_bond"), fidelity, size("terms"), field.amount_if("dropped_norm")};
}

Complex read_complex(const Field& field) {
  field.require(field.size() == 2, "a real and an imaginary part");
  const std::vector<double> parts = field.list([](const Field& part) { return part.real(); });
  return {parts[0], parts[1]};
}

/// Null if it has no small outputs. Amplitudes are listed in the order of their basis states.
std::shared_ptr<const SmallDemand> read_asked(const Field& field) {
  SmallDemand demand;
  const auto read_qubits = [](const Field& item) {
    return item["qubits"].list([](const Field& qubit) { return qubit.whole32(); });
  };
  if (field.has("density_matrices")) demand.density_matrices = field["density_matrices"].list(read_qubits);
  if (field.has("entropies")) demand.entropies = field["entropies"].list(read_qubits);
  if (field.has("amplitudes")) {
    std::vector<std::string> keys;
    field["amplitudes"].each_member([&](const std::string& key, const Field&) { keys.push_back(key); });
    const Register all{"", 0, static_cast<std::uint32_t>(keys.empty() ? 0 : keys.front().size())};
    std::vector<std::uint64_t> bits;
    for (const std::string& key : keys)
      field["amplitudes"].require(read_key(key, {&all, 1}, bits), "named by a digit for each qubit");
    demand.basis_states = ShotTable(keys.size(), all.size);
    for (std::size_t row = 0; row < keys.size(); ++row) {
      read_key(keys[row], {&all, 1}, bits);
      std::ranges::copy(bits, demand.basis_states.row(row).begin());
    }
  }
  if (!demand.has_amplitudes() && !demand.has_subsystems()) return nullptr;
  return std::make_shared<const SmallDemand>(std::move(demand));
}

Matrix read_density_matrix(const Field& field) {
  field["qubits"].require(field["qubits"].size() <= widest_density_matrix, "fewer");
  const std::size_t size = std::size_t{1} << field["qubits"].size();
  const auto read_row = [&](const Field& row) {
    row.require(row.size() == size, fmt::format("a list of {}", size));
    return row.list(read_complex);
  };
  const std::vector<std::vector<Complex>> rows = field["matrix"].list(read_row);
  field["matrix"].require(rows.size() == size, fmt::format("a list of {}", size));
  Matrix matrix(size);
  for (std::size_t row = 0; row < size; ++row) std::ranges::copy(rows[row], &matrix(row, 0));
  return matrix;
}

SmallOutputs read_small_outputs(const Field& field, const Field& errors, const SmallDemand& demand) {
  const Expectation uncertainty = read_value(errors["subsystems"]);
  SmallOutputs found{.error = uncertainty.error, .error_kind = uncertainty.error_kind};
  for (std::size_t row = 0; row < demand.basis_states.shots(); ++row)
    found.amplitudes.push_back(read_complex(field["amplitudes"][basis_state_text(demand.basis_states, row)]));
  if (!demand.density_matrices.empty())
    found.density_matrices = field["density_matrices"].list(read_density_matrix);
  if (!demand.entropies.empty())
    found.entropies = field["entropies"].list([](const Field& item) { return item["value"].real(); });
  field.require(found.density_matrices.size() == demand.density_matrices.size() &&
                    found.entropies.size() == demand.entropies.size(),
                "a row with the subsystems of the first");
  return found;
}

Caps read_caps(const Field& field) {
  const auto size = [&](std::string_view key) { return field.has(key) ? field[key].whole() : 0; };
  return {size("max_bond"), field["cutoff"].amount(), size("max_terms")};
}

/// `errors` is its entry in the record, and `shots` is unset if the job draws none.
Outputs read_outputs(const Field& field, const Field& errors, const Result& result,
                     std::optional<std::uint64_t> shots, bool has_gradient) {
  Outputs outputs;
  if (shots) outputs.counts = read_counts(field["counts"], result.registers, *shots);
  if (field.has("probabilities"))
    outputs.probabilities = read_outcomes(field["probabilities"], result.registers);
  if (field.has("expectations")) {
    outputs.expectations = field["expectations"].list([&](const Field& item) {
      Expectation each = read_value(item);
      if (!has_gradient) return each;
      each.gradient = read_by_input(item["gradient"], result.parameters);
      if (item.has("gradient_error"))
        each.gradient_errors = read_by_input(item["gradient_error"], result.parameters);
      return each;
    });
  }
  outputs.truncation_error = errors["truncation"].amount();
  outputs.sampling_error = errors.amount_if("sampling");
  if (errors.has("truncated")) outputs.truncation = read_truncation(errors["truncated"]);
  if (result.small_demand) outputs.small_outputs = read_small_outputs(field, errors, *result.small_demand);
  return outputs;
}

plan::RegionReport read_region(const Field& field) {
  const auto number = [](const Field& item) { return static_cast<std::size_t>(item.whole()); };
  return {.group = number(field["group"]),
          .qubits = field["qubits"].list([](const Field& item) { return item.whole32(); }),
          .gates = number(field["gates"]),
          .after = field.has("after") ? field["after"].list(number) : std::vector<std::size_t>(),
          .engine = field["engine"].text(),
          .backend = field["backend"].text(),
          .space = field["space"].text(),
          .reason = field["reason"].text(),
          .estimated_seconds = field["estimated_seconds"].amount(),
          .actual_seconds = field.amount_if("actual_seconds")};
}

plan::CandidateReport read_candidate(const Field& field) {
  return {.group = field["group"].whole(),
          .engine = field["engine"].text(),
          .after = field.has("after") ? field["after"].text() : "",
          .backend = field["backend"].text(),
          .feasible = field["feasible"].truth(),
          .chosen = field["chosen"].truth(),
          .reason = field["reason"].text(),
          .estimated_seconds = field.amount_if("estimated_seconds"),
          .bytes = field.amount_if("bytes")};
}

plan::Report read_plan(const Field& field) {
  plan::Report report;
  report.strategy = field["strategy"].text();
  if (field.has("gradient_method")) report.gradient_method = field["gradient_method"].text();
  report.estimated_seconds = field["estimated_seconds"].amount();
  report.actual_seconds = field.amount_if("actual_seconds");
  report.host_bytes = field["host_bytes"].amount();
  report.device_bytes = field["device_bytes"].amount();
  report.calibrated = field["calibrated"].truth();
  report.regions = field["regions"].list(read_region);
  report.candidates = field["candidates"].list(read_candidate);
  if (field.has("notes")) report.notes = field["notes"].list(read_text);
  return report;
}

Factor read_factor(const Field& field, std::span<const Register> registers, std::uint64_t samples) {
  const Register memory{"", 0, field["bits"].whole32()};
  for (const Register& reported : registers) {
    field["bits"].require(std::uint64_t{reported.first} + reported.size <= memory.size,
                          "enough for the registers");
  }
  if (field["sampled"].truth()) return {read_counts(field["table"], {&memory, 1}, samples), true};
  Factor factor{read_outcomes(field["table"], {&memory, 1}), false};
  field["table"].require(factor.table.size() > 0, "a table of at least one outcome");
  return factor;
}

SampleMeans::Wide read_sum(const Field& field, std::uint64_t samples) {
  const SampleMeans::Wide most = static_cast<SampleMeans::Wide>(2 * SampleMeans::unit) * samples;
  std::string_view digits = field.text();
  const bool negative = digits.starts_with('-');
  if (negative) digits.remove_prefix(1);
  SampleMeans::Wide sum = 0;
  field.require(!digits.empty(), "a whole number");
  for (const char digit : digits) {
    sum = 10 * sum + (digit - '0');
    field.require(digit >= '0' && digit <= '9' && sum <= most, "a sum that the shard's samples can give");
  }
  return negative ? -sum : sum;
}

GroupValues read_group(const Field& field, std::uint64_t samples) {
  if (!field.has("sampled")) return {field["computed"].list(read_value), std::nullopt};
  const auto read_sums = [&](const Field& sums) {
    return SampleMeans::Sums{sums["centre"].real(), sums["radius"].amount(),
                             read_sum(sums["values"], samples), read_sum(sums["squares"], samples)};
  };
  return {{}, SampleMeans(field["sampled"].list(read_sums), samples), field.amount_if("truncation")};
}

plan::Assembly read_assembly(const Field& field, std::span<const GroupValues> groups) {
  const auto read_source = [&](const Field& source) {
    const std::size_t number = source["group"].index_below(groups.size());
    const GroupValues& group = groups[number];
    const std::size_t size = group.sampled ? group.sampled->sums().size() : group.computed.size();
    return plan::Assembly::Source{number, source["observable"].index_below(size)};
  };
  const auto read_product = [&](const Field& product) {
    return plan::Assembly::Product{product["coefficient"].real(), product["sources"].list(read_source)};
  };
  return plan::Assembly(field.list([&](const Field& sum) { return sum.list(read_product); }));
}

void read_readout(const Field& field, const Record& record, std::size_t bits, Tally& tally) {
  tally.mitigate = field["mitigate"].truth();
  tally.probabilities_from_shots = field["probabilities_from_shots"].truth();
  field["probabilities_from_shots"].require(
      !tally.probabilities_from_shots || (tally.mitigate && record.shots > 0),
      "false without shots to mitigate");
  tally.readout_errors = field["readout"].list([&](const Field& item) {
    const ReadoutError error{item["p01"].amount(), item["p10"].amount()};
    item.require(error.p01 <= 1 && error.p10 <= 1, "two probabilities");
    item.require(!tally.mitigate || error.can_be_undone(), "an error that can be undone");
    return error;
  });
  field["readout"].require(
      tally.readout_errors.size() == bits || (tally.readout_errors.empty() && !tally.mitigate),
      "a list with an entry for each bit");
}

Tally read_tally(const Field& field, const Record& record, std::span<const Register> registers) {
  Tally tally;
  tally.samples = field["samples"].whole(max_shots);
  const std::uint64_t own = range_of(tally.samples, record.place).count;
  tally.truncations = field["truncations"].list([](const Field& item) { return item.amount(); });
  tally.factors = field["factors"].list([&](const Field& item) { return read_factor(item, registers, own); });
  for (const Factor& factor : tally.factors) {
    field["factors"].require(factor.table.width() == tally.factors.front().table.width(),
                             "tables of the same bits");
  }
  constexpr std::uint64_t most_to_sum = std::uint64_t{1} << 42;
  field["samples"].require(field["groups"].size() == 0 || tally.samples <= most_to_sum, "at most 2^42");
  tally.groups = field["groups"].list([&](const Field& item) { return read_group(item, own); });
  tally.assembly = read_assembly(field["assembly"], tally.groups);
  field["samples"].require(tally.samples > 0 || (tally.factors.empty() && tally.groups.empty()), "above 0");
  if (field.has("truncated")) tally.truncated = field["truncated"].list(read_truncation);
  if (field.has("ranges")) {
    tally.ranges = field["ranges"].list([](const Field& item) {
      return ValueRange{item["centre"].real(), item["radius"].amount()};
    });
  }
  read_readout(field, record, reported_bits(registers), tally);
  return tally;
}

void read_shifted_runs(const Field& field, std::size_t num_inputs, Record& record) {
  if (!field.has("num_shifted_runs")) return;
  record.num_shifted_runs = field["num_shifted_runs"].whole();
  const auto read_weight = [&](const Field& weight) {
    return ShiftedRun::Weight{weight["input"].index_below(num_inputs), weight["factor"].real()};
  };
  record.shifted_runs = field["shifted_runs"].list([&](const Field& run) {
    return ShiftedRun{run["weights"].list(read_weight), run["found"].list(read_value)};
  });
  const std::uint64_t own = range_of(*record.num_shifted_runs, record.place).count;
  field["shifted_runs"].require(record.shifted_runs.size() == own, fmt::format("a list of {}", own));
}

Record read_membership(const Field& field) {
  Record record;
  record.place.count = static_cast<std::uint32_t>(field["count"].whole(most_shards));
  record.place.index = static_cast<std::uint32_t>(field["index"].index_below(record.place.count));
  record.job = read_facts(field["job"]);
  record.build = read_facts(field["build"]);
  record.shots = field["shots"].whole(max_shots);
  return record;
}

Record read_record(const Field& field, const Result& result) {
  Record record = read_membership(field);
  record.rows = field["rows"].whole(UINT32_MAX);
  record.tally = read_tally(field["tally"], record, result.registers);
  read_shifted_runs(field, result.parameters.size(), record);
  if (field.has("slicing")) record.slicing = field["slicing"].text();
  return record;
}

void read_all_outputs(const Field& root, const Record& record, Result& result) {
  const bool sweep = record.rows > 0;
  const std::uint64_t own_outputs = sweep ? range_of(record.rows, record.place).count : 1;
  const Field stored = root["shard"];
  const Field errors = stored["errors"];
  errors.require(errors.size() == own_outputs, fmt::format("a list of {}", own_outputs));
  const std::vector<Field> entries = errors.list([](const Field& item) { return item; });
  std::optional<std::uint64_t> shots;
  if (record.shots > 0) shots = sweep ? record.shots : range_of(record.shots, record.place).count;
  if (shots && own_outputs > 0)
    root["shots"].require(root["shots"].whole() == *shots, std::to_string(*shots));
  const bool has_gradient = !result.plan.gradient_method.empty() && !record.num_shifted_runs;
  if (!sweep) {
    result.small_demand = read_asked(root);
    result.only_row() = {read_outputs(root, entries[0], result, shots, has_gradient), {}};
    return;
  }
  root["points"].require(root["points"].size() == own_outputs, fmt::format("a list of {}", own_outputs));
  std::size_t row = 0;
  result.is_sweep = true;
  result.rows = root["points"].list([&](const Field& point) {
    if (row == 0) result.small_demand = read_asked(point);
    return Row{read_outputs(point, entries[row++], result, shots, has_gradient),
               SharedValues(read_by_input(point["params"], result.parameters))};
  });
}

/// What every kind of shard has.
Result read_run(const Field& root, std::uint64_t known_format) {
  const Field stored = root["shard"];
  check_format(root["format"], known_format);
  check_format(stored["format"],
               stored.has("slicing") && !stored["slicing"].text().empty() ? format_with_slicing : format);
  Result result;
  result.seed = root["seed"].whole();
  result.plan = read_plan(root["plan"]);
  const Field seconds = root["seconds"];
  result.seconds = {seconds["parse"].amount(), seconds["plan"].amount(), seconds["execute"].amount(),
                    seconds["total"].amount()};
  return result;
}

Result read_result(const Field& root) {
  const Field stored = root["shard"];
  Result result = read_run(root, result_format);
  result.parameters = stored["inputs"].list(read_text);
  result.registers = stored["registers"].list([](const Field& item) {
    return Register{item["name"].text(), item["first"].whole32(), item["size"].whole32()};
  });
  result.shard = std::make_shared<Record>(read_record(stored, result));
  read_all_outputs(root, *result.shard, result);
  if (root.has("caps")) result.caps = read_caps(root["caps"]);
  if (root.has("unfinished")) result.unfinished = root["unfinished"].list(read_caps);
  if (root.has("convergence")) {
    result.convergence = root["convergence"].list([](const Field& run) {
      run.require(!run.has("convergence"), "one run");
      return read_result(run);
    });
  }
  return result;
}

TallyResult read_tallies(const Field& root) {
  Result run = read_run(root, tallies_format);
  run.shard = std::make_shared<Record>(read_membership(root["shard"]));
  const auto count = [](const Field& item) { return item.whole(); };
  Tallies tallies{root["shots"].whole(), root["discards"].whole(), root["errors"].whole(),
                  root["detector_counts"].list(count), root["observable_counts"].list(count)};
  const std::uint64_t own = range_of(run.shard->shots, run.shard->place).count;
  root["shots"].require(tallies.shots == own, std::to_string(own));
  root.require(tallies.is_consistent(), "tallies that its shots can give");
  run.only_row().truncation_error = root.amount_if("error").value_or(0);
  if (root.has("truncation")) run.only_row().truncation = read_truncation(root["truncation"]);
  return {std::move(tallies), std::move(run)};
}

}  // namespace

std::variant<Result, TallyResult> parse_any(std::string_view json, const std::string& name,
                                            const Limits& limits) {
  const nlohmann::json root = parse_json(json, name, limits);
  if (!root.is_object() || !root.contains("shard"))
    throw InputError(
        name +
        " is not a shard: it was not written by `psifos run --shard I/N` or by `detect` with that flag");
  if (root.contains("discards")) return read_tallies({root, name});
  return read_result({root, name});
}

Result parse(std::string_view json, const std::string& name, const Limits& limits) {
  std::variant<Result, TallyResult> read = parse_any(json, name, limits);
  if (auto* result = std::get_if<Result>(&read)) return std::move(*result);
  throw InputError(name + " holds the tallies of `psifos detect`, not the result of a run");
}

Result read_file(const std::string& path, const Limits& limits) {
  return parse(read_bytes(path, limits), path, limits);
}

}  // namespace psifos::shard
