#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "formats/result_writers.hpp"
#include "formats/small_demand.hpp"
#include "formats/tally_json.hpp"
#include "formats/text_buffer.hpp"
#include "result/outcomes.hpp"
#include "result/shard_record.hpp"
#include "result/subsystems.hpp"

namespace psifos {
namespace {

constexpr double longest_bar = 40;

/// Six decimals, or three digits and an exponent where six decimals would show too few.
Digits probability_digits(double probability) {
  return std::abs(probability) < 1e-4 ? Digits(probability, std::chars_format::scientific, 2)
                                      : Digits(probability, std::chars_format::fixed, 6);
}

void append_right_aligned(std::string& text, std::string_view cell, std::size_t width) {
  text.append(2 + width - std::min(width, cell.size()), ' ');
  text += cell;
}

/// A table of counts if `shots` is not zero, and otherwise of probabilities.
void write_table(const Distribution& table, std::uint64_t shots, std::span<const Register> registers,
                 TextBuffer& buffer) {
  double largest = 0;
  for (std::size_t index = 0; index < table.size(); ++index) largest = std::max(largest, table.weight(index));
  const std::string_view key_title = "outcome";
  const std::string_view count_title = "count";
  const std::string_view share_title = shots > 0 ? "frequency" : "probability";
  const std::size_t key_width = std::max(key_length(registers), key_title.size());
  const std::size_t padding = key_width - key_length(registers);
  const std::size_t count_width = std::max(Digits(shots).text().size(), count_title.size());

  std::string& text = buffer.text;
  text += fmt::format("{:<{}}", key_title, key_width);
  if (shots > 0) append_right_aligned(text, count_title, count_width);
  text += fmt::format("  {}\n", share_title);
  for (std::size_t index = 0; index < table.size(); ++index) {
    const double weight = table.weight(index);
    append_key(text, table.outcome(index), registers);
    text.append(padding, ' ');
    if (shots > 0) append_right_aligned(text, Digits(static_cast<std::uint64_t>(weight)).text(), count_width);
    const double share = shots > 0 ? weight / static_cast<double>(shots) : weight;
    append_right_aligned(text, probability_digits(share).text(), share_title.size());
    const auto bar = static_cast<std::size_t>(weight > 0 ? std::lround(longest_bar * weight / largest) : 0);
    if (bar > 0) text.append(2, ' ').append(bar, '#');
    text += '\n';
    buffer.flush_if_full();
  }
  text += '\n';
}

std::string error_text(double error, ErrorKind kind) {
  if (kind == ErrorKind::None) return "";
  return fmt::format(" +- {:.3g} ({})", error, kind == ErrorKind::Bound ? "bound" : "standard error");
}

void write_gradient(const Expectation& expectation, std::span<const std::string> inputs, TextBuffer& buffer) {
  for (std::size_t index = 0; index < expectation.gradient.size(); ++index) {
    buffer.text += fmt::format("  d/d{:<5}  {}", inputs[index], rounded(expectation.gradient[index]));
    if (!expectation.gradient_errors.empty())
      buffer.text += fmt::format(" +- {:.3g}", expectation.gradient_errors[index]);
    buffer.text += '\n';
  }
}

void write_expectations(std::span<const Expectation> expectations, std::span<const std::string> inputs,
                        TextBuffer& buffer) {
  buffer.text += "observable  expectation\n";
  for (std::size_t index = 0; index < expectations.size(); ++index) {
    const Expectation& each = expectations[index];
    buffer.text += fmt::format("{:<10}  {}{}\n", index + 1, rounded(each.value),
                               error_text(each.error, each.error_kind));
    write_gradient(each, inputs, buffer);
    buffer.flush_if_full();
  }
  buffer.text += '\n';
}

void write_small_outputs(const SmallOutputs& found, const SmallDemand& demand, TextBuffer& buffer) {
  if (demand.has_amplitudes()) {
    const std::size_t width = std::max<std::size_t>(demand.basis_states.width(), 5);
    buffer.text += fmt::format("{:<{}}  amplitude\n", "state", width);
    for (std::size_t row = 0; row < found.amplitudes.size(); ++row) {
      buffer.text += fmt::format("{:<{}}  {}\n", basis_state_text(demand.basis_states, row), width,
                                 rounded(found.amplitudes[row]));
      buffer.flush_if_full();
    }
    buffer.text += '\n';
  }
  for (std::size_t number = 0; number < found.density_matrices.size(); ++number) {
    buffer.text +=
        fmt::format("density matrix of qubits {}{}\n", subsystem_text(demand.density_matrices[number]),
                    error_text(found.error, found.error_kind));
    const Matrix& matrix = found.density_matrices[number];
    for (std::size_t row = 0; row < matrix.size(); ++row) {
      for (std::size_t column = 0; column < matrix.size(); ++column)
        buffer.text +=
            fmt::format("  {: .6f}{:+.6f}i", matrix(row, column).real(), matrix(row, column).imag());
      buffer.text += '\n';
      buffer.flush_if_full();
    }
    buffer.text += '\n';
  }
  if (found.entropies.empty()) return;
  buffer.text += "qubits      entropy in bits\n";
  for (std::size_t number = 0; number < found.entropies.size(); ++number) {
    const Subsystem& qubits = demand.entropies[number];
    const double entropy = found.entropies[number];
    buffer.text +=
        fmt::format("{:<10}  {}{}\n", subsystem_text(qubits), rounded(entropy),
                    error_text(entropy_error(entropy, qubits.size(), found.error), found.error_kind));
  }
  buffer.text += '\n';
}

void write_outputs(const Outputs& outputs, const Result& result, TextBuffer& buffer) {
  if (result.small_demand) write_small_outputs(outputs.small_outputs, *result.small_demand, buffer);
  if (!outputs.expectations.empty()) write_expectations(outputs.expectations, result.parameters, buffer);
  if (outputs.probabilities) write_table(*outputs.probabilities, 0, result.registers, buffer);
  if (const std::optional<Distribution> counts = counts_of(outputs); counts && counts->size() > 0)
    write_table(*counts, static_cast<std::uint64_t>(counts->total()), result.registers, buffer);
}

void write_truncation(const Truncation& truncation, TextBuffer& buffer) {
  if (truncation != Truncation()) buffer.text += fmt::format("truncation: {}\n", describe(truncation));
}

void write_caveats(const Outputs& outputs, TextBuffer& buffer) {
  if (outputs.sampling_error) {
    buffer.text +=
        fmt::format("approximate: the probabilities are estimates, with standard errors up to {:.3g}\n",
                    *outputs.sampling_error);
  }
  if (outputs.truncation_error != 0) {
    buffer.text += fmt::format("approximate: the state is within {:.3g} of the exact one in 2-norm\n",
                               outputs.truncation_error);
  }
  if (!outputs.exact()) write_truncation(outputs.truncation, buffer);
}

/// A sweep of expectations alone, as one table whose cells hold no spaces.
void write_point_table(const Result& result, TextBuffer& buffer) {
  const bool exact = std::ranges::all_of(result.rows, &Outputs::exact);
  const auto write_line = [&](const Row& point, bool heading) {
    const auto cell = [&](const std::string& title, double value) {
      constexpr std::size_t longest_number = 19;
      append_right_aligned(buffer.text, heading ? title : rounded(value),
                           std::max(title.size(), longest_number));
    };
    for (std::size_t input = 0; input < point.parameters.size(); ++input)
      cell(result.parameters[input], point.parameters[input]);
    for (std::size_t index = 0; index < point.expectations.size(); ++index) {
      const Expectation& each = point.expectations[index];
      const std::string name = fmt::format("E{}", index + 1);
      cell(name, each.value);
      if (!exact) cell(name + ":error", each.error);
      for (std::size_t input = 0; input < each.gradient.size(); ++input) {
        const std::string slope = fmt::format("d{}/d{}", name, result.parameters[input]);
        cell(slope, each.gradient[input]);
        if (!exact) cell(slope + ":error", each.gradient_errors.empty() ? 0 : each.gradient_errors[input]);
      }
    }
    buffer.text += '\n';
    buffer.flush_if_full();
  };
  write_line(result.rows.front(), true);
  for (const Row& point : result.rows) write_line(point, false);
  buffer.text += '\n';
}

void write_points(const Result& result, TextBuffer& buffer) {
  if (!num_shots(result.rows.front()) && !result.rows.front().probabilities && !result.small_demand)
    return write_point_table(result, buffer);
  for (std::size_t row = 0; row < result.rows.size(); ++row) {
    const Row& point = result.rows[row];
    buffer.text += fmt::format("row {}:", row + 1);
    for (std::size_t input = 0; input < point.parameters.size(); ++input)
      buffer.text += fmt::format(" {}={}", result.parameters[input], point.parameters[input]);
    buffer.text += '\n';
    write_outputs(point, result, buffer);
    write_caveats(point, buffer);
  }
}

/// "dense on OpenMP, stabilizer on Host".
std::string engines_used(const plan::Report& plan) {
  std::string text;
  for (const plan::RegionReport& region : plan.regions) {
    const std::string entry = fmt::format("{} on {}", region.engine, region.space);
    if (text.find(entry) == std::string::npos) text += (text.empty() ? "" : ", ") + entry;
  }
  return text.empty() ? "nothing to simulate" : text;
}

}  // namespace

std::string rounded(double value) {
  return fmt::format("{:.12g}", value + 0.0);
}

std::string rounded(Complex value) {
  return fmt::format("{:.12g}{:+.12g}i", value.real() + 0.0, value.imag() + 0.0);
}

std::string describe(const Truncation& truncation) {
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  if (truncation.max_bond) add(fmt::format("largest bond {}", *truncation.max_bond));
  if (truncation.fidelity) add(fmt::format("estimated fidelity {:.9g}", *truncation.fidelity));
  if (truncation.terms) add(fmt::format("terms kept {}", *truncation.terms));
  if (truncation.dropped_norm) add(fmt::format("norm dropped {:.3g}", *truncation.dropped_norm));
  return text;
}

void write_text(const Result& result, const TextSink& sink) {
  TextBuffer buffer{sink};
  const Row none;
  const Row& first = result.rows.empty() ? none : result.rows.front();
  if (!result.is_sweep) {
    write_outputs(first, result, buffer);
  } else if (const std::size_t rows = result.rows.size(); rows > 0) {
    write_points(result, buffer);
    buffer.text += fmt::format("{} row{}; ", rows, rows == 1 ? "" : "s");
  }
  if (result.shard)
    buffer.text += fmt::format("shard {}/{}; ", result.shard->place.index, result.shard->place.count);
  if (const std::optional<std::uint64_t> shots = num_shots(first)) {
    buffer.text += fmt::format("{} shot{}, seed {}; ", *shots, *shots == 1 ? "" : "s", result.seed);
  } else if (first.sampling_error || first.small_outputs.error_kind == ErrorKind::StandardError ||
             std::ranges::count(first.expectations, ErrorKind::StandardError, &Expectation::error_kind) > 0) {
    buffer.text += fmt::format("seed {}; ", result.seed);
  }
  buffer.text += fmt::format("{}; {}\n", engines_used(result.plan), format_seconds(result.seconds.total));
  if (result.shard && !result.shard->slicing.empty())
    buffer.text +=
        "partial: the amplitudes are sums over this shard's slices, and only the merge has the true ones\n";
  if (!result.is_sweep) {
    write_caveats(first, buffer);
  } else if (!std::ranges::all_of(result.rows, &Outputs::exact)) {
    write_truncation(overall_truncation(result), buffer);
  }
  if (!result.convergence.empty()) write_convergence(result, buffer);
  buffer.flush();
}

void write_tallies_text(const TallyResult& result, const TextSink& sink) {
  const Tallies& tallies = result.tallies;
  const auto line = [](std::string_view name, std::uint64_t count, std::uint64_t of, std::string_view whole) {
    const double share = static_cast<double>(count) / static_cast<double>(std::max<std::uint64_t>(of, 1));
    return fmt::format("{:<10}{}, or {:.6g} of the {}\n", name, count, share, whole);
  };
  sink(line("discards", tallies.discards, tallies.shots, "shots") +
       line("errors", tallies.errors, tallies.shots - tallies.discards, "kept shots") +
       fmt::format("\n{} shot{}, seed {}; {}; {}\n", tallies.shots, tallies.shots == 1 ? "" : "s",
                   result.run.seed, engines_used(result.run.plan), format_seconds(result.run.seconds.total)));
  TextBuffer buffer{sink};
  write_caveats(result.run.only_row(), buffer);
  buffer.flush();
}

}  // namespace psifos
