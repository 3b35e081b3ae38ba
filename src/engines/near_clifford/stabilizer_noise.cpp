#include "engines/near_clifford/stabilizer_noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "circuit/kraus.hpp"
#include "circuit/nesting.hpp"
#include "circuit/record/clifford_mixture.hpp"

namespace psifos::near_clifford {
namespace {

Gate gate_of_step(const CliffordStep& step) {
  using enum GateKind;
  const GateKind kind = std::array{X, Z, H, S, X, Z, Swap}[static_cast<std::size_t>(step.kind)];
  if (step.first == step.second) return {kind, {step.first}};
  return kind == Swap ? Gate{kind, {step.first, step.second}} : Gate{kind, {step.second}, {{step.first}}};
}

void append_kraus(std::vector<Matrix>& all, double probability, const record::Block& body,
                  std::span<const Qubit> positions) {
  std::vector<Matrix> own{identity_matrix(std::size_t{1} << positions.size())};
  apply_factor(own.front(), positions, Matrix(1, {std::sqrt(probability)}), {});
  for (const record::Instruction& instruction : body) {
    if (const auto* reset = std::get_if<record::Reset>(&instruction)) {
      const Channel channel = as_channel(Reset{reset->qubit});
      for (const Matrix& before : std::exchange(own, {})) {
        for (const Matrix& outcome : *channel.kraus)
          apply_factor(own.emplace_back(before), positions, outcome, channel.qubits);
      }
      continue;
    }
    for (const CliffordStep& step : std::get<record::Cliffords>(instruction).steps) {
      const Gate gate = gate_of_step(step);
      for (Matrix& matrix : own)
        apply_factor(matrix, positions, target_matrix(gate), gate.targets, gate.controls);
    }
  }
  all.insert(all.end(), own.begin(), own.end());
}

}  // namespace

const std::shared_ptr<const std::vector<Matrix>>& StabilizerNoise::kraus_of(const Channel& channel) {
  const auto [entry, is_new] = known_.try_emplace(channel.kraus.get());
  if (!is_new || !channel.kraus) return entry->second;
  const std::optional<record::Mixture> mixture = record::as_clifford_mixture(channel);
  if (!mixture) return entry->second;

  std::vector<Qubit> positions(channel.qubits.size());
  std::iota(positions.begin(), positions.end(), Qubit{0});
  std::vector<Matrix> kraus;
  const double rest = 1 - std::accumulate(mixture->probabilities.begin(), mixture->probabilities.end(), 0.0);
  if (rest > 0) append_kraus(kraus, rest, {}, positions);
  for (std::size_t index = 0; index < mixture->bodies.size(); ++index)
    append_kraus(kraus, mixture->probabilities[index], mixture->bodies[index], positions);
  return entry->second = std::make_shared<const std::vector<Matrix>>(std::move(kraus));
}

Block StabilizerNoise::rewritten(std::span<const Operation> operations) {
  Block block(operations.begin(), operations.end());
  for (Operation& operation : block) {
    for_each_nested(operation, [&](Operation& inner) {
      auto* channel = std::get_if<Channel>(&inner);
      if (channel != nullptr && kraus_of(*channel)) channel->kraus = kraus_of(*channel);
    });
  }
  return block;
}

}  // namespace psifos::near_clifford
