#include "run/saved_results.hpp"

#include <algorithm>
#include <utility>

#include "checkpoint/values.hpp"
#include "run/run.hpp"

namespace psifos {

using checkpoint::Reader;
using checkpoint::Writer;

void write_finished_rows(Writer& out, const ShotTable& rows, const std::vector<bool>& finished) {
  bool value = true;
  for (std::size_t first = 0, end = 0; first < rows.shots(); first = end, value = !value) {
    while (end < rows.shots() && finished[end] == value) ++end;
    out.number(end - first);
    if (value) checkpoint::write_rows(out, rows, first, end);
  }
}

std::vector<bool> read_finished_rows(Reader& in, ShotTable& rows) {
  std::vector<bool> finished;
  for (bool value = true; finished.size() < rows.shots(); value = !value) {
    const std::size_t first = finished.size();
    finished.resize(first + in.below(rows.shots() - first + 1), value);
    if (value) checkpoint::read_rows(in, rows, first, finished.size());
  }
  return finished;
}

void write_distribution(Writer& out, const Distribution& table) {
  out.number(table.size());
  for (std::size_t index = 0; index < table.size(); ++index) {
    out.raw(std::as_bytes(table.outcome(index)));
    out.real(table.weight(index));
  }
}

void read_distribution(Reader& in, Distribution& table) {
  std::vector<std::uint64_t> outcome(words_for(table.width()));
  for (std::size_t left = in.count(sizeof(double)); left > 0; --left) {
    checkpoint::read_row(in, outcome, table.width());
    table.add(outcome, in.real());
  }
}

void write_means(Writer& out, const SampleMeans& means) {
  out.number(means.count());
  for (const SampleMeans::Sums& sums : means.sums()) {
    for (const auto* sum : {&sums.values, &sums.squares}) out.raw(std::as_bytes(std::span(sum, 1)));
  }
}

SampleMeans read_means(Reader& in, const ObservableSet& observables) {
  const std::uint64_t count = in.number();
  std::vector<SampleMeans::Sums> all = SampleMeans(observables).sums();
  for (SampleMeans::Sums& sums : all) {
    for (auto* sum : {&sums.values, &sums.squares}) in.raw(std::as_writable_bytes(std::span(sum, 1)));
  }
  return {std::move(all), count};
}

void write_execution(Writer& out, const Execution& execution) {
  checkpoint::write_rows(out, execution.shots, 0, execution.shots.shots());
  write_distribution(out, execution.probabilities);
  out.real(execution.truncation_error);
  out.flag(execution.means.has_value());
  if (execution.means) return write_means(out, *execution.means);
  checkpoint::write_expectations(out, execution.expectations);
}

Execution read_execution(Reader& in, const Request& request, std::uint32_t num_bits) {
  Execution execution{ShotTable(request.shots, num_bits), Distribution(num_bits)};
  checkpoint::read_rows(in, execution.shots, 0, request.shots);
  read_distribution(in, execution.probabilities);
  in.require(!request.probabilities || request.noise_samples == 0 || execution.probabilities.size() > 0,
             "a result has no outcomes");
  execution.truncation_error = in.real();
  if (!in.flag()) {
    execution.expectations =
        checkpoint::read_expectations(in, request.observables != nullptr ? request.observables->size() : 0);
    return execution;
  }
  if (request.observables == nullptr) in.fail("a result has expectations that were not asked for");
  execution.expectations = execution.means.emplace(read_means(in, *request.observables)).expectations();
  return execution;
}

void write_outputs(Writer& out, const Outputs& outputs) {
  if (outputs.shots) checkpoint::write_rows(out, *outputs.shots, 0, outputs.shots->shots());
  if (outputs.probabilities) write_distribution(out, *outputs.probabilities);
  checkpoint::write_expectations(out, outputs.expectations);
  out.real(outputs.truncation_error);
  out.flag(outputs.sampling_error.has_value());
  if (outputs.sampling_error) out.real(*outputs.sampling_error);
}

Outputs read_outputs(Reader& in, const Outputs& like) {
  Outputs outputs;
  if (like.shots) {
    ShotTable& rows = outputs.shots.emplace(like.shots->shots(), like.shots->width());
    checkpoint::read_rows(in, rows, 0, rows.shots());
  }
  if (like.probabilities) read_distribution(in, outputs.probabilities.emplace(like.probabilities->width()));
  outputs.expectations = checkpoint::read_expectations(in, like.expectations.size());
  for (const Expectation& each : outputs.expectations) {
    in.require(each.gradient.size() == like.expectations.front().gradient.size(),
               "a gradient has the wrong length");
  }
  outputs.truncation_error = in.real();
  if (in.flag()) outputs.sampling_error = in.real();
  return outputs;
}

}  // namespace psifos
