#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "formats/small_demand.hpp"
#include "formats/text_buffer.hpp"
#include "result/convergence.hpp"

namespace psifos {
namespace {

/// A table that is filled a column at a time. Its lines are in the order of their first cells.
class RunTable {
 public:
  void begin_run() { widths_.push_back(0); }

  void add(const std::string& label, std::string cell) {
    const auto [place, is_new] = places_.try_emplace(label, lines_.size());
    if (is_new) lines_.push_back({label, {}});
    std::vector<std::string>& cells = lines_[place->second].cells;
    // A sweep may have the same row twice, and a list the same subsystem.
    if (cells.size() == widths_.size()) return add(label + "'", std::move(cell));
    cells.resize(widths_.size() - 1, "-");
    widths_.back() = std::max(widths_.back(), cell.size());
    cells.push_back(std::move(cell));
  }

  void write(TextBuffer& buffer) const {
    std::size_t label_width = 0;
    for (const Line& line : lines_) label_width = std::max(label_width, line.label.size());
    for (const Line& line : lines_) {
      buffer.text += fmt::format("{:<{}}", line.label, label_width);
      for (std::size_t run = 0; run < widths_.size(); ++run)
        buffer.text += fmt::format("  {:>{}}", run < line.cells.size() ? line.cells[run] : "-", widths_[run]);
      buffer.text += '\n';
      buffer.flush_if_full();
    }
  }

 private:
  struct Line {
    std::string label;
    std::vector<std::string> cells;
  };

  std::vector<Line> lines_;
  std::map<std::string, std::size_t> places_;
  std::vector<std::size_t> widths_;
};

/// The probabilities, or else the frequencies of the shots.
Distribution shares_of(const Outputs& outputs) {
  if (outputs.probabilities) return *outputs.probabilities;
  const Distribution counts = counts_of(outputs).value_or(Distribution());
  return frequencies(counts, static_cast<std::uint64_t>(counts.total()));
}

/// Those that are likeliest in the finest run.
void add_outcomes(const Distribution& own, const Distribution& finest, std::span<const Register> registers,
                  const std::string& prefix, RunTable& table) {
  constexpr std::size_t most_outcomes = 8;
  std::vector<std::size_t> order(finest.size());
  std::iota(order.begin(), order.end(), 0);
  const auto shown = order.begin() + static_cast<std::ptrdiff_t>(std::min(order.size(), most_outcomes));
  std::ranges::partial_sort(order, shown, {},
                            [&](std::size_t index) { return std::pair(-finest.weight(index), index); });
  order.erase(shown, order.end());
  for (const std::size_t index : order) {
    double share = 0;
    for (std::size_t each = 0; each < own.size(); ++each) {
      if (std::ranges::equal(own.outcome(each), finest.outcome(index))) share = own.weight(each);
    }
    std::string label = prefix + "outcome ";
    append_key(label, finest.outcome(index), registers);
    table.add(label, fmt::format("{:.6g}", share));
  }
}

void add_small_outputs(const SmallOutputs& found, const SmallDemand& demand, const std::string& prefix,
                       RunTable& table) {
  for (std::size_t row = 0; row < found.amplitudes.size(); ++row)
    table.add(prefix + "amplitude " + basis_state_text(demand.basis_states, row),
              rounded(found.amplitudes[row]));
  for (std::size_t number = 0; number < found.density_matrices.size(); ++number) {
    double purity = 0;
    for (const Complex entry : found.density_matrices[number].entries()) purity += std::norm(entry);
    table.add(prefix + "purity of " + subsystem_text(demand.density_matrices[number]), rounded(purity));
  }
  for (std::size_t number = 0; number < found.entropies.size(); ++number)
    table.add(prefix + "entropy of " + subsystem_text(demand.entropies[number]),
              rounded(found.entropies[number]));
}

void add_values(const Result& run, const Result& finest, RunTable& table) {
  for (std::size_t number = 0; number < run.rows.size(); ++number) {
    const Row& row = run.rows[number];
    std::string prefix = run.is_sweep ? fmt::format("row {}: ", number + 1) : "";
    if (run.is_sweep && row.parameters.size() == 1)
      prefix = fmt::format("{}={}: ", run.parameters.front(), rounded(row.parameters[0]));
    for (std::size_t index = 0; index < row.expectations.size(); ++index) {
      const Expectation& each = row.expectations[index];
      const std::string label = fmt::format("{}observable {}", prefix, index + 1);
      table.add(label, rounded(each.value));
      for (std::size_t input = 0; input < each.gradient.size(); ++input)
        table.add(fmt::format("{} d/d{}", label, run.parameters[input]), rounded(each.gradient[input]));
    }
    if (run.small_demand) add_small_outputs(row.small_outputs, *run.small_demand, prefix, table);
    add_outcomes(shares_of(row), shares_of(finest.rows.at(number)), run.registers, prefix, table);
  }
}

}  // namespace

void write_convergence(const Result& result, TextBuffer& buffer) {
  const auto any_caps = [&](auto Caps::*cap) {
    return std::ranges::any_of(result.convergence, [&](const Result& run) { return run.caps.*cap > 0; });
  };
  RunTable table;
  for (const Result& run : result.convergence) {
    table.begin_run();
    if (any_caps(&Caps::max_bond)) table.add("--max-bond", std::to_string(run.caps.max_bond));
    if (any_caps(&Caps::cutoff)) table.add("--cutoff", fmt::format("{}", run.caps.cutoff));
    if (any_caps(&Caps::max_terms)) table.add("--max-terms", std::to_string(run.caps.max_terms));
    add_values(run, result, table);
    const Uncertainty error = overall_error(run);
    table.add("error", error.second == ErrorKind::None ? "exact" : fmt::format("{:.3g}", error.first));
    const Truncation truncation = overall_truncation(run);
    if (truncation.max_bond) table.add("largest bond", std::to_string(*truncation.max_bond));
    if (truncation.fidelity) table.add("estimated fidelity", fmt::format("{:.9g}", *truncation.fidelity));
    if (truncation.terms) table.add("terms kept", std::to_string(*truncation.terms));
    if (truncation.dropped_norm) table.add("norm dropped", fmt::format("{:.3g}", *truncation.dropped_norm));
    table.add("seconds", fmt::format("{:.3f}", run.seconds.total));
  }
  buffer.text += '\n';
  table.write(buffer);
  for (const Caps& caps : result.unfinished) buffer.text += fmt::format("unfinished: {}\n", flags_of(caps));
}

}  // namespace psifos
