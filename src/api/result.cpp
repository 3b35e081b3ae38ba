#include "psifos/v1/result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/bridge.hpp"
#include "base/atomic_file.hpp"
#include "formats/plan_writers.hpp"
#include "formats/result_writers.hpp"
#include "formats/small_demand.hpp"
#include "psifos/errors.hpp"
#include "result/outcomes.hpp"
#include "result/subsystems.hpp"

namespace psifos::v1 {

struct Outputs::Data {
  psifos::Result result;
  std::string name;
};

namespace {

std::string key_of(std::span<const std::uint64_t> outcome, const psifos::Result& result) {
  std::string key;
  append_key(key, outcome, result.registers);
  return key;
}

template <class Number>
std::map<std::string, Number> by_key(const Distribution& table, const psifos::Result& result) {
  std::map<std::string, Number> map;
  for (std::size_t index = 0; index < table.size(); ++index)
    map.emplace_hint(map.end(), key_of(table.outcome(index), result),
                     static_cast<Number>(table.weight(index)));
  return map;
}

std::map<std::string, double> by_parameter(std::span<const double> values, const psifos::Result& result) {
  std::map<std::string, double> map;
  for (std::size_t index = 0; index < values.size(); ++index) map[result.parameters[index]] = values[index];
  return map;
}

ErrorKind public_kind(psifos::ErrorKind kind) {
  if (kind == psifos::ErrorKind::None) return ErrorKind::None;
  return kind == psifos::ErrorKind::Bound ? ErrorKind::Bound : ErrorKind::StandardError;
}

Caps public_caps(const psifos::Caps& caps) {
  return {caps.max_bond, caps.cutoff, caps.max_terms};
}

const ShotTable& shots_in_order(const psifos::Outputs& outputs) {
  if (outputs.shots) return *outputs.shots;
  throw InputError(outputs.counts
                       ? "shards that were saved keep their counts, but not each shot"
                       : "the result holds no shots; set Options::shots, and see a sweep's points");
}

std::string gather(decltype(write_json)& write, const psifos::Result& result) {
  std::string text;
  write(result, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace

const psifos::Result& Bridge::core(const Outputs& outputs) {
  return outputs.data_->result;
}

const psifos::Outputs& Bridge::row(const Outputs& outputs) {
  static const psifos::Outputs none;
  const psifos::Result& whole = core(outputs);
  if (outputs.row_) return whole.rows[*outputs.row_];
  return whole.is_sweep ? none : whole.only_row();
}

std::pair<double, psifos::ErrorKind> Bridge::uncertainty(const Outputs& outputs) {
  return outputs.row_ && core(outputs).is_sweep ? overall_error(row(outputs)) : overall_error(core(outputs));
}

const std::string& Bridge::name(const Result& result) {
  return result.data_->name;
}

Result Bridge::wrap(psifos::Result result, std::string name) {
  return {std::make_shared<const Outputs::Data>(Outputs::Data{std::move(result), std::move(name)}), {}};
}

Outputs::Outputs(std::shared_ptr<const Data> data, std::optional<std::size_t> row)
    : data_(std::move(data)), row_(row) {}

std::uint64_t Outputs::shots() const {
  return num_shots(Bridge::row(*this)).value_or(0);
}

std::map<std::string, std::uint64_t> Outputs::counts() const {
  return by_key<std::uint64_t>(counts_of(Bridge::row(*this)).value_or(Distribution()), data_->result);
}

std::map<std::string, double> Outputs::probabilities() const {
  const std::optional<Distribution>& table = Bridge::row(*this).probabilities;
  if (!table) return {};
  return by_key<double>(*table, data_->result);
}

std::string Outputs::shot(std::uint64_t number) const {
  const std::optional<ShotTable>& table = Bridge::row(*this).shots;
  if (table && number < table->shots()) return key_of(table->row(number), data_->result);
  throw InputError(fmt::format("shot {} is asked for, but the result holds {} shots in order", number,
                               table ? table->shots() : 0));
}

PackedShots Outputs::packed_shots() const {
  const ShotTable& table = shots_in_order(Bridge::row(*this));
  return {table.row(0).data(), table.shots(), words_for(table.width())};
}

std::vector<std::uint8_t> Outputs::bits(std::optional<std::string_view> register_name) const {
  const ShotTable& table = shots_in_order(Bridge::row(*this));
  std::size_t first = 0;
  std::size_t width = table.width();
  if (register_name) {
    const std::vector<psifos::Register>& all = data_->result.registers;
    const auto found = std::ranges::find(all, *register_name, &psifos::Register::name);
    if (found == all.end()) throw InputError(fmt::format("the result has no register '{}'", *register_name));
    first = reported_bits({all.begin(), found});
    width = found->size;
  }
  std::vector<std::uint8_t> unpacked;
  unpacked.reserve(table.shots() * width);
  for (std::size_t number = 0; number < table.shots(); ++number) {
    for (std::size_t bit = first; bit < first + width; ++bit)
      unpacked.push_back(get_bit(table.row(number), bit));
  }
  return unpacked;
}

std::vector<Register> Outputs::registers() const {
  std::vector<Register> list;
  for (const psifos::Register& each : data_->result.registers) list.push_back({each.name, each.size});
  return list;
}

std::vector<std::string> Outputs::parameter_names() const {
  return data_->result.parameters;
}

std::vector<Expectation> Outputs::expectations() const {
  std::vector<Expectation> list;
  for (const psifos::Expectation& each : Bridge::row(*this).expectations) {
    list.push_back({each.value, each.error, public_kind(each.error_kind),
                    by_parameter(each.gradient, data_->result),
                    by_parameter(each.gradient_errors, data_->result)});
  }
  return list;
}

std::map<std::string, std::complex<double>> Outputs::amplitudes() const {
  std::map<std::string, std::complex<double>> map;
  const std::vector<Complex>& found = Bridge::row(*this).small_outputs.amplitudes;
  for (std::size_t row = 0; row < found.size(); ++row)
    map.emplace(basis_state_text(data_->result.small_demand->basis_states, row), found[row]);
  return map;
}

std::vector<DensityMatrix> Outputs::density_matrices() const {
  std::vector<DensityMatrix> list;
  const SmallOutputs& found = Bridge::row(*this).small_outputs;
  for (const auto& matrix : found.density_matrices) {
    list.push_back({data_->result.small_demand->density_matrices[list.size()], matrix.entries(), found.error,
                    public_kind(found.error_kind)});
  }
  return list;
}

std::vector<Entropy> Outputs::entropies() const {
  std::vector<Entropy> list;
  const SmallOutputs& found = Bridge::row(*this).small_outputs;
  for (const double entropy : found.entropies) {
    const Subsystem& qubits = data_->result.small_demand->entropies[list.size()];
    list.push_back(
        {qubits, entropy, entropy_error(entropy, qubits.size(), found.error), public_kind(found.error_kind)});
  }
  return list;
}

Truncation Outputs::truncation() const {
  const psifos::Truncation own = row_ ? Bridge::row(*this).truncation : overall_truncation(data_->result);
  return {own.max_bond, own.fidelity, own.terms, own.dropped_norm};
}

double Outputs::error() const {
  return Bridge::uncertainty(*this).first;
}

ErrorKind Outputs::error_kind() const {
  return public_kind(Bridge::uncertainty(*this).second);
}

std::map<std::string, double> Outputs::parameters() const {
  if (!row_) return {};
  return by_parameter(data_->result.rows[*row_].parameters, data_->result);
}

std::uint64_t Result::seed() const {
  return data_->result.seed;
}

std::vector<Outputs> Result::points() const {
  std::vector<Outputs> rows;
  if (!data_->result.is_sweep) return rows;
  rows.reserve(data_->result.rows.size());
  while (rows.size() < data_->result.rows.size()) rows.push_back({data_, rows.size()});
  return rows;
}

std::vector<Result> Result::convergence() const {
  std::vector<Result> runs;
  for (const psifos::Result& run : data_->result.convergence) runs.push_back(Bridge::wrap(run));
  return runs;
}

Caps Result::caps() const {
  return public_caps(data_->result.caps);
}

std::vector<Caps> Result::unfinished() const {
  std::vector<Caps> list;
  for (const psifos::Caps& caps : data_->result.unfinished) list.push_back(public_caps(caps));
  return list;
}

Plan Result::plan() const {
  const plan::Report& report = data_->result.plan;
  Plan made{.strategy = report.strategy,
            .estimated_seconds = report.estimated_seconds,
            .host_bytes = report.host_bytes,
            .device_bytes = report.device_bytes,
            .regions = {},
            .candidates = {},
            .notes = report.notes,
            .text = plan::to_text(report),
            .json = gather(write_plan_json, data_->result),
            .gradient_method = report.gradient_method,
            .actual_seconds = report.actual_seconds,
            .calibrated = report.calibrated,
            .most_seconds = report.most_seconds,
            .most_host_bytes = report.most_host_bytes};
  if (const std::optional<plan::Allocation>& wanted = report.allocation)
    made.allocation = {wanted->threads, wanted->memory_bytes, wanted->gpu_memory_bytes, wanted->seconds};
  for (const plan::RegionReport& each : report.regions) {
    made.regions.push_back({each.qubits, each.engine, each.backend, each.space, each.reason,
                            each.estimated_seconds, each.actual_seconds, each.gates, each.group, each.after});
  }
  for (const plan::CandidateReport& each : report.candidates) {
    made.candidates.push_back({each.engine, each.backend, each.feasible, each.chosen, each.reason,
                               each.estimated_seconds, each.group, each.after, each.bytes});
  }
  return made;
}

Seconds Result::seconds() const {
  const psifos::Seconds& all = data_->result.seconds;
  return {all.plan, all.execute, all.total};
}

std::string Result::text() const {
  return gather(write_text, data_->result);
}

std::string Result::json() const {
  return gather(write_json, data_->result);
}

void Result::save(const std::string& path) const {
  AtomicFile file(path);
  write_json(data_->result, [&](std::string_view piece) { file.write(piece); });
  file.commit();
}

}  // namespace psifos::v1
