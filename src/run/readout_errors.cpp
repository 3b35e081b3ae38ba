#include "run/readout_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/rare_events.hpp"
#include "base/units.hpp"
#include "circuit/footprint.hpp"
#include "circuit/nesting.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

/// Indexed by the new value of a bit, then by the old.
using BitMatrix = std::array<std::array<double, 2>, 2>;

BitMatrix confusion(const ReadoutError& error) {
  return {{{1 - error.p01, error.p10}, {error.p01, 1 - error.p10}}};
}

BitMatrix inverse_confusion(const ReadoutError& error) {
  const double scale = 1 / (1 - error.p01 - error.p10);
  return {{{scale * (1 - error.p10), -scale * error.p10}, {-scale * error.p01, scale * (1 - error.p01)}}};
}

/// Applies a matrix to each bit of a sorted table, from the highest, merging the outcomes that agree in the
/// bits still to come. So a full table takes a step for each bit, and a sparse one no more than it must.
class BitwiseProduct {
 public:
  /// Receives outcomes in order, each with the sums of weight * factor and weight * factor^2 over the table.
  using Sink = std::function<void(std::span<const std::uint64_t> outcome, double sum, double squares)>;

  /// With `listed_only` it gives only the table's own outcomes. Sums up to `negligible` are dropped.
  BitwiseProduct(const Distribution& table, std::vector<BitMatrix> matrices, bool listed_only,
                 double negligible)
      : table_(table), matrices_(std::move(matrices)), listed_only_(listed_only), negligible_(negligible) {}

  void run(const Sink& sink, const std::function<void()>& tick) const {
    std::vector<Node> stack(1, {table_.width(), false, 0, table_.size(), {}});
    for (std::size_t index = 0; index < table_.size(); ++index)
      stack[0].sources.push_back({index, table_.weight(index), table_.weight(index)});
    std::vector<std::uint64_t> outcome(words_for(table_.width()));
    for (std::size_t work = 0; !stack.empty();) {
      const Node node = std::move(stack.back());
      stack.pop_back();
      if ((work += node.sources.size()) > 1 << 18) {
        work = 0;
        tick();
      }
      if (node.bit < table_.width()) set_bit(outcome, node.bit, node.value);
      if (node.bit == 0) {
        sink(outcome, node.sources[0].sum, node.sources[0].squares);
        continue;
      }
      for (const bool value : {true, false}) {
        if (Node next = child(node, value); !next.sources.empty()) stack.push_back(std::move(next));
      }
    }
  }

 private:
  struct Source {
    std::size_t index = 0;  ///< Of one of the outcomes that it stands for.
    double sum = 0;
    double squares = 0;
  };

  /// The results whose bits from `bit` up are settled.
  struct Node {
    std::size_t bit = 0;
    bool value = false;
    std::size_t begin = 0;  ///< The table's outcomes among them.
    std::size_t end = 0;
    std::vector<Source> sources;  ///< In the order of their lower bits.
  };

  std::strong_ordering compare_below(std::size_t bit, const Source& left, const Source& right) const {
    std::uint64_t mask = (std::uint64_t{1} << (bit % 64)) - 1;
    for (std::size_t word = bit / 64 + 1; word-- > 0; mask = UINT64_MAX) {
      const auto order =
          (table_.outcome(left.index)[word] & mask) <=> (table_.outcome(right.index)[word] & mask);
      if (std::is_neq(order)) return order;
    }
    return std::strong_ordering::equal;
  }

  Node child(const Node& node, bool value) const {
    Node next{node.bit - 1, value, node.begin, node.end, {}};
    const auto is_zero = [&](std::size_t index) { return !get_bit(table_.outcome(index), next.bit); };
    if (listed_only_) {
      std::size_t middle = node.begin;
      while (middle < node.end && is_zero(middle)) ++middle;
      (value ? next.begin : next.end) = middle;
      if (next.begin == next.end) return next;
    }
    const std::array<double, 2>& factors = matrices_[next.bit][value ? 1 : 0];
    const auto middle = std::partition_point(node.sources.begin(), node.sources.end(),
                                             [&](const Source& source) { return is_zero(source.index); });
    for (auto zero = node.sources.begin(), one = middle; zero != middle || one != node.sources.end();) {
      auto order = zero == middle ? std::strong_ordering::greater : std::strong_ordering::less;
      if (zero != middle && one != node.sources.end()) order = compare_below(next.bit, *zero, *one);
      Source merged;
      const auto add = [&](const Source& source, double factor) {
        merged = {source.index, merged.sum + factor * source.sum,
                  merged.squares + factor * factor * source.squares};
      };
      if (std::is_lteq(order)) add(*zero++, factors[0]);
      if (std::is_gteq(order)) add(*one++, factors[1]);
      if (std::max(std::abs(merged.sum), merged.squares) > negligible_) next.sources.push_back(merged);
    }
    return next;
  }

  const Distribution& table_;
  std::vector<BitMatrix> matrices_;
  bool listed_only_;
  double negligible_;
};

std::vector<BitMatrix> matrices_for(std::span<const ReadoutError> errors,
                                    BitMatrix (*matrix)(const ReadoutError&)) {
  std::vector<BitMatrix> matrices(errors.size());
  std::ranges::transform(errors, matrices.begin(), matrix);
  return matrices;
}

}  // namespace

ReadoutErrors::ReadoutErrors(PreparedCircuit& circuit, const noise::Model* model, bool mitigate,
                             const Warn& warn)
    : mitigate_(mitigate) {
  if (model == nullptr || model->readout.empty()) {
    if (mitigate)
      throw InputError("--mitigate undoes readout error, so it needs --noise with a 'readout' entry");
    return;
  }
  const std::size_t left = share_errors(circuit, *model);
  if (!mitigate) return;
  for (std::size_t bit = 0; bit < errors_.size(); ++bit) {
    if (errors_[bit].can_be_undone()) continue;
    throw InputError(fmt::format(
        "--mitigate cannot undo the readout error of bit {}: p01 + p10 is 1, so it says nothing of its qubit",
        bit));
  }
  if (left > 0) {
    warn(fmt::format(
        "--mitigate leaves the error of {} measurement{} under a condition, or whose bit is used again", left,
        left == 1 ? "" : "s"));
  }
}

std::size_t ReadoutErrors::share_errors(PreparedCircuit& circuit, const noise::Model& model) {
  std::size_t left = 0;
  std::vector<ReadoutError> by_qubit = noise::readout_errors(model, circuit.num_qubits);
  if (circuit.coin) by_qubit[*circuit.coin] = {};
  std::vector<ReadoutError> by_bit(circuit.num_bits);
  std::vector<bool> used_later(circuit.num_bits);
  for (const Measure& measure : circuit.measurements) {
    by_bit[measure.bit] = by_qubit[measure.qubit];
    used_later[measure.bit] = true;
  }
  for (auto operation = circuit.dynamic.rbegin(); operation != circuit.dynamic.rend(); ++operation) {
    if (const auto* last = std::get_if<Measure>(&*operation); last != nullptr && !used_later[last->bit]) {
      by_bit[last->bit] = by_qubit[last->qubit];
    } else {
      for_each_nested(*operation, [&](Operation& inner) {
        if (auto* measure = std::get_if<Measure>(&inner)) measure->error = by_qubit[measure->qubit];
      });
      for_each_with_turns({&*operation, 1}, [&](const Operation& inner, double turns) {
        const auto* measure = std::get_if<Measure>(&inner);
        if (measure != nullptr && measure->error.possible()) left += static_cast<std::size_t>(turns);
      });
    }
    const Footprint touched = footprint(*operation);
    for (const Bit bit : touched.reads) used_later[bit] = true;
    for (const Bit bit : touched.writes) used_later[bit] = true;
  }
  for (const Register& reported : circuit.registers) {
    for (Bit bit = reported.first; bit < reported.first + reported.size; ++bit)
      errors_.push_back(by_bit[bit]);
  }
  return left;
}

void ReadoutErrors::finish(Outputs& outputs, std::uint64_t memory, const std::function<void()>& tick) const {
  if (outputs.probabilities) {
    if (!mitigate_ && std::ranges::any_of(errors_, &ReadoutError::possible))
      outputs.probabilities = misread(*outputs.probabilities, memory, tick);
  } else if (mitigate_) {
    const std::optional<Distribution> counts = counts_of(outputs);
    if (counts && counts->size() > 0) estimate_from_counts(*counts, outputs, tick);
  }
}

/// Skips ahead as if every bit had the highest error, and keeps each hit in proportion to the real one.
void ReadoutErrors::misread(ShotTable& shots, std::uint64_t first_shot, RandomStream random,
                            const std::function<void()>& tick) const {
  random.region = UINT32_MAX;
  double highest = 0;
  std::vector<std::size_t> noisy_bits;
  for (std::size_t bit = 0; bit < errors_.size(); ++bit) {
    highest = std::max({highest, errors_[bit].p01, errors_[bit].p10});
    if (errors_[bit].possible()) noisy_bits.push_back(bit);
  }
  if (noisy_bits.empty()) return;
  for (std::size_t shot = 0; shot < shots.shots(); ++shot) {
    std::uint64_t draw = 0;
    const auto uniform = [&] { return random.uniform(first_shot + shot, draw++); };
    for_each_hit(highest, noisy_bits.size(), uniform, [&](std::size_t place) {
      const std::size_t bit = noisy_bits[place];
      const bool value = get_bit(shots.row(shot), bit);
      if (uniform() * highest < (value ? errors_[bit].p10 : errors_[bit].p01))
        set_bit(shots.row(shot), bit, !value);
    });
    if (shot % 4096 == 0) tick();
  }
}

Distribution ReadoutErrors::misread(const Distribution& probabilities, std::uint64_t memory,
                                    const std::function<void()>& tick) const {
  const auto doubles_outcomes = [](const ReadoutError& error) {
    return std::min(error.p01, error.p10) > 0 && std::max(error.p01, error.p10) < 1;
  };
  const auto bits = std::ranges::count_if(errors_, doubles_outcomes);
  const auto outcome_bytes = static_cast<double>((words_for(errors_.size()) + 1) * sizeof(std::uint64_t));
  if (std::exp2(bits) * outcome_bytes > static_cast<double>(memory)) {
    throw LimitError(fmt::format(
        "readout error makes 2^{} outcomes or more possible, too many to list in {}; measure fewer bits, or "
        "draw shots in place of --probabilities",
        bits, format_bytes(static_cast<double>(memory))));
  }
  Distribution result(probabilities.width(), memory);
  BitwiseProduct(probabilities, matrices_for(errors_, confusion), false, 0)
      .run([&](std::span<const std::uint64_t> outcome, double sum, double) { result.add(outcome, sum); },
           tick);
  return result;
}

void ReadoutErrors::estimate_from_counts(const Distribution& counts, Outputs& outputs,
                                         const std::function<void()>& tick) const {
  const double total = counts.total();
  // All that is dropped moves an estimate by under a thousandth of a shot.
  const double negligible = 1e-3 / static_cast<double>(counts.size());
  Distribution estimates(counts.width());
  double variance = 1 / total;
  const auto add = [&](std::span<const std::uint64_t> outcome, double sum, double squares) {
    estimates.add(outcome, sum / total);
    variance = std::max(variance, squares / total - (sum / total) * (sum / total));
  };
  BitwiseProduct(counts, matrices_for(errors_, inverse_confusion), true, negligible).run(add, tick);
  outputs.probabilities = std::move(estimates);
  outputs.sampling_error = std::sqrt(variance / total);
}

}  // namespace psifos
