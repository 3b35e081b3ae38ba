#include "result/saved_results.hpp"

#include <algorithm>
#include <utility>

namespace psifos {

using checkpoint::Reader;
using checkpoint::Writer;

namespace {

ErrorKind read_error_kind(Reader& in) {
  return static_cast<ErrorKind>(in.below(static_cast<std::uint64_t>(ErrorKind::StandardError) + 1));
}

}  // namespace

void read_row(Reader& in, std::span<std::uint64_t> row, std::size_t width) {
  in.raw(std::as_writable_bytes(row));
  in.require(width % 64 == 0 || row.back() >> (width % 64) == 0, "an outcome is too wide");
}

void write_rows(Writer& out, const ShotTable& table, std::size_t first, std::size_t end) {
  for (std::size_t shot = first; shot < end; ++shot) out.raw(std::as_bytes(table.row(shot)));
}

void read_rows(Reader& in, ShotTable& table, std::size_t first, std::size_t end) {
  for (std::size_t shot = first; shot < end; ++shot) read_row(in, table.row(shot), table.width());
}

void write_expectations(Writer& out, std::span<const Expectation> expectations) {
  out.number(expectations.size());
  for (const Expectation& each : expectations) {
    out.real(each.value);
    out.real(each.error);
    out.number(static_cast<std::uint64_t>(each.error_kind));
    out.array(each.gradient);
    out.array(each.gradient_errors);
  }
}

std::vector<Expectation> read_expectations(Reader& in, std::size_t count) {
  in.require(in.number() == count, "it has the wrong number of expectations");
  std::vector<Expectation> expectations(count);
  for (Expectation& each : expectations) {
    each = {in.real(), in.real(), read_error_kind(in), in.array<double>(), in.array<double>()};
    in.require(each.gradient_errors.empty() || each.gradient_errors.size() == each.gradient.size(),
               "a gradient has the wrong number of errors");
  }
  return expectations;
}

void write_finished_rows(Writer& out, const ShotTable& rows, const std::vector<bool>& finished) {
  bool value = true;
  for (std::size_t first = 0, end = 0; first < rows.shots(); first = end, value = !value) {
    while (end < rows.shots() && finished[end] == value) ++end;
    out.number(end - first);
    if (value) write_rows(out, rows, first, end);
  }
}

std::vector<bool> read_finished_rows(Reader& in, ShotTable& rows) {
  std::vector<bool> finished;
  for (bool value = true; finished.size() < rows.shots(); value = !value) {
    const std::size_t first = finished.size();
    finished.resize(first + in.below(rows.shots() - first + 1), value);
    if (value) read_rows(in, rows, first, finished.size());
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
    read_row(in, outcome, table.width());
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

void write_small_outputs(Writer& out, const SmallOutputs& outputs) {
  if (outputs.amplitudes.empty() && outputs.density_matrices.empty() && outputs.entropies.empty()) return;
  for (const Complex amplitude : outputs.amplitudes) out.complex(amplitude);
  for (const Matrix& matrix : outputs.density_matrices) out.raw(std::as_bytes(std::span(matrix.entries())));
  for (const double entropy : outputs.entropies) out.real(entropy);
  out.real(outputs.error);
  out.number(static_cast<std::uint64_t>(outputs.error_kind));
}

void read_small_outputs(Reader& in, SmallOutputs& outputs) {
  if (outputs.amplitudes.empty() && outputs.density_matrices.empty() && outputs.entropies.empty()) return;
  for (Complex& amplitude : outputs.amplitudes) amplitude = in.complex();
  for (Matrix& matrix : outputs.density_matrices) {
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      for (std::size_t column = 0; column < matrix.size(); ++column) matrix(row, column) = in.complex();
    }
  }
  for (double& entropy : outputs.entropies) entropy = in.real();
  outputs.error = in.real();
  outputs.error_kind = read_error_kind(in);
}

void write_flag_and_truncations(Writer& out, bool flag, std::initializer_list<Truncation> truncations) {
  const bool any =
      std::ranges::any_of(truncations, [](const Truncation& each) { return each != Truncation(); });
  out.number((flag ? 1 : 0) + (any ? 2 : 0));
  if (!any) return;
  for (const Truncation& each : truncations) {
    for (const std::optional<std::uint64_t>& size : {each.max_bond, each.terms}) {
      out.flag(size.has_value());
      if (size) out.number(*size);
    }
    for (const std::optional<double>& share : {each.fidelity, each.dropped_norm}) {
      out.flag(share.has_value());
      if (share) out.real(*share);
    }
  }
}

bool read_flag_and_truncations(Reader& in, std::initializer_list<Truncation*> truncations) {
  const std::uint64_t flags = in.below(4);
  if (flags < 2) return flags == 1;
  for (Truncation* each : truncations) {
    for (std::optional<std::uint64_t>* size : {&each->max_bond, &each->terms}) {
      if (in.flag()) *size = in.number();
    }
    for (std::optional<double>* share : {&each->fidelity, &each->dropped_norm}) {
      if (in.flag()) *share = in.real();
    }
  }
  return flags == 3;
}

void write_outputs(Writer& out, const Outputs& outputs) {
  if (outputs.shots) write_rows(out, *outputs.shots, 0, outputs.shots->shots());
  if (outputs.probabilities) write_distribution(out, *outputs.probabilities);
  write_expectations(out, outputs.expectations);
  out.real(outputs.truncation_error);
  write_flag_and_truncations(out, outputs.sampling_error.has_value(), {outputs.truncation});
  if (outputs.sampling_error) out.real(*outputs.sampling_error);
  write_small_outputs(out, outputs.small_outputs);
}

Outputs read_outputs(Reader& in, const Outputs& like) {
  Outputs outputs;
  if (like.shots) {
    ShotTable& rows = outputs.shots.emplace(like.shots->shots(), like.shots->width());
    read_rows(in, rows, 0, rows.shots());
  }
  if (like.probabilities) read_distribution(in, outputs.probabilities.emplace(like.probabilities->width()));
  outputs.expectations = read_expectations(in, like.expectations.size());
  for (std::size_t index = 0; index < like.expectations.size(); ++index) {
    in.require(outputs.expectations[index].gradient.size() == like.expectations[index].gradient.size(),
               "a gradient has the wrong length");
  }
  outputs.truncation_error = in.real();
  if (read_flag_and_truncations(in, {&outputs.truncation})) outputs.sampling_error = in.real();
  outputs.small_outputs = like.small_outputs;
  read_small_outputs(in, outputs.small_outputs);
  return outputs;
}

}  // namespace psifos
