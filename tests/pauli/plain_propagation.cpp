#include "pauli/plain_propagation.hpp"

#include <algorithm>
#include <cmath>

#include "engines/pauli/steps.hpp"

namespace psifos::test {

PlainOutcome propagate_plainly(const Region& region, const Observable& observable, const Caps& caps) {
  PlainOutcome outcome;
  std::vector<double> sum(std::size_t{1} << 2 * region.num_qubits);
  const auto drop = [&](double& coefficient) {
    outcome.dropped += std::abs(coefficient);
    outcome.dropped_squares += coefficient * coefficient;
    coefficient = 0;
  };
  for (const auto& [coefficient, string] : observable) {
    PauliPattern index = 0;
    for (const auto& [qubit, axis] : string) index |= pattern_of(axis, qubit);
    sum[index] = coefficient;
    if (std::abs(coefficient) < caps.cutoff) drop(sum[index]);
  }

  TransferCache transfers;
  for (const pauli::Step& step : pauli::backward_steps(region, transfers)) {
    std::vector<std::size_t> held;
    for (std::size_t index = 0; index < sum.size(); ++index) {
      if (sum[index] != 0) held.push_back(index);
    }
    if (caps.max_terms > 0)
      std::ranges::sort(held, std::greater(), [&](std::size_t index) { return std::abs(sum[index]); });
    for (; caps.max_terms > 0 && held.size() > caps.max_terms; held.pop_back()) drop(sum[held.back()]);
    outcome.most_terms = std::max<std::uint64_t>(outcome.most_terms, held.size());
    if (step.is_idle) continue;

    PauliTransfer transfer =
        std::visit([](const auto& action) { return PauliTransfer(action); }, step.action);
    std::vector<double> next(sum.size());
    std::vector<std::size_t> changed;
    for (const std::size_t index : held) {
      PauliPattern pattern = 0;
      for (std::size_t place = 0; place < step.qubits.size(); ++place)
        pattern |= PauliPattern{code_at(index, step.qubits[place])} << 2 * place;
      for (const PauliImage& image : transfer.images(pattern)) {
        std::size_t to = index;
        for (std::size_t place = 0; place < step.qubits.size(); ++place)
          to ^= std::size_t{code_at(pattern ^ image.pattern, place)} << 2 * step.qubits[place];
        next[to] += sum[index] * image.weight;
        if (image.pattern != pattern || std::abs(image.weight - 1) > 1e-14) changed.push_back(to);
      }
    }
    const auto* matrix = std::get_if<TransferMatrix>(&step.action);
    const bool is_start = matrix != nullptr && std::ranges::all_of(*matrix, [](const auto& row) {
                            return row[1] == 0 && row[2] == 0 && row[3] == 0;
                          });
    for (const std::size_t index : changed) {
      if (std::abs(next[index]) < 1e-15) next[index] = 0;
      if (!is_start && std::abs(next[index]) < caps.cutoff) drop(next[index]);
    }
    sum = std::move(next);
  }
  outcome.value = sum.front();
  return outcome;
}

}  // namespace psifos::test
