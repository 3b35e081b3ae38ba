#include "engines/dense/batch/outputs.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engines/dense/batch/span.hpp"

namespace psifos::dense::batch {
namespace {

using kernels::batches::Order;

/// Counts through the qubits in their own order, but with `slowest` as the highest. None of those changes
/// within a run.
Order order_with_last(std::span<const Qubit> slowest, int bits, const Frame& frame) {
  Order order;
  int next = 0;
  Mask carry = 0;
  for (Qubit qubit = 0; qubit < static_cast<Qubit>(bits); ++qubit) {
    if (std::ranges::find(slowest, qubit) == slowest.end())
      order.carries[next++] = carry ^= frame.of(qubit).flip;
  }
  // A thread takes each run, and one thread later adds up those of a row.
  order.run_bits = std::min(next, std::max(bits - 10, kernels::batches::fewest_bits));
  for (const Qubit qubit : slowest) order.carries[next++] = carry ^= frame.of(qubit).flip;
  return order;
}

}  // namespace

void read_in_last_pass(Code& code, std::span<std::vector<WeightedString>> observables) {
  Span<Mask> tile;
  for (const Mask vector : code.last_tile) tile.add(vector);
  for (const std::vector<WeightedString>& terms : observables) {
    for (const WeightedString& term : terms) {
      if (!tile.contains(term.string.masks.flip)) return;
    }
  }
  code.reads_last_tiles = true;
  std::vector<Mask> basis = code.last_tile;
  for (Mask bit = 1; bit < Mask{1} << code.bits; bit *= 2) {
    if ((bit & code.passes.back().pivots) == 0) basis.push_back(bit);
  }
  for (std::vector<WeightedString>& terms : observables) {
    for (WeightedString& term : terms) {
      const Masks old = std::exchange(term.string.masks, {});
      for (int i = 0; i < code.bits; ++i) {
        if (i < code.tile_bits && (old.flip & std::bit_floor(basis[i])) != 0)
          term.string.masks.flip |= Mask{1} << i;
        if (is_odd(old.sign & basis[i])) term.string.masks.sign |= Mask{1} << i;
      }
    }
  }
}

void add_observable(Code& code, std::vector<WeightedString> terms) {
  const auto band_of = [](const WeightedString& term) {
    return std::pair(term.string.masks.flip, term.string.imaginary);
  };
  std::ranges::stable_sort(terms, {}, band_of);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const SignedString& string = terms[i].string;
    const auto number = static_cast<std::uint32_t>(code.terms.size());
    if (i == 0 || band_of(terms[i]) != band_of(terms[i - 1]))
      code.bands.push_back({string.masks.flip, number, number, string.imaginary});
    ++code.bands.back().end_term;
    kernels::batches::Term& term = code.terms.emplace_back();
    term.weight = string.negative ? -terms[i].weight : terms[i].weight;
    term.sign = string.masks.sign;
    const Mask high = term.sign >> (code.tile_bits - kernels::batches::term_bits);
    for (int j = 0; j < kernels::batches::term_bits; ++j) term.high_signs[j] = (high >> j & 1) != 0 ? -1 : 1;
  }
  code.first_bands.push_back(static_cast<std::uint32_t>(code.bands.size()));
}

void add_gradients(Code& code) {
  code.first_uses.assign(code.columns + 1, 0);
  for (std::uint32_t i = 0; i < code.factors.size(); ++i) {
    if (code.factors[i].scale == 0) continue;
    code.uses.push_back(i);
    ++code.first_uses[code.factors[i].column + 1];
  }
  std::ranges::stable_sort(code.uses, {}, [&](std::uint32_t i) { return code.factors[i].column; });
  std::partial_sum(code.first_uses.begin(), code.first_uses.end(), code.first_uses.begin());
}

void add_shots(Code& code, const Frame& frame) {
  code.shot_order.push_back(order_with_last({}, code.bits, frame));
}

void add_marginals(Code& code, const Frame& frame, std::span<const Qubit> qubits) {
  code.marginal_order.push_back(order_with_last(qubits, code.bits, frame));
}

}  // namespace psifos::dense::batch
