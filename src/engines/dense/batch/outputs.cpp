#include "engines/dense/batch/outputs.hpp"

#include <algorithm>
#include <numeric>

namespace psifos::dense::batch {
namespace {

using kernels::batches::Order;

/// A thread takes each run, and one thread later adds up those of a row.
int run_bits_for(int bits) {
  return std::max(bits - 10, kernels::batches::fewest_bits);
}

}  // namespace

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
  Order& order = code.shot_order.emplace_back();
  order.run_bits = run_bits_for(code.bits);
  for (int qubit = 0; qubit < code.bits; ++qubit) order.flips[qubit] = frame.of(qubit).flip;
}

void add_marginals(Code& code, const Frame& frame, std::span<const Qubit> qubits) {
  Order& order = code.marginal_order.emplace_back();
  int next = 0;
  for (Qubit qubit = 0; qubit < static_cast<Qubit>(code.bits); ++qubit) {
    if (std::ranges::find(qubits, qubit) == qubits.end()) order.flips[next++] = frame.of(qubit).flip;
  }
  order.run_bits = std::min(next, run_bits_for(code.bits));
  for (const Qubit qubit : qubits) order.flips[next++] = frame.of(qubit).flip;
}

}  // namespace psifos::dense::batch
