#include "engines/near_clifford/faults/t_gates.hpp"

#include <cmath>
#include <map>
#include <numbers>

#include "engines/near_clifford/faults/paths.hpp"
#include "engines/near_clifford/faults/signs.hpp"

namespace psifos::near_clifford::faults {
namespace {

constexpr std::uint64_t most_t_gates = 4096;

/// The angle in eighths of a turn, modulo 4, if that is 1 or 3.
std::optional<int> odd_eighths(double angle) {
  const double eighths = angle / (std::numbers::pi / 4);
  const double nearest = std::round(eighths);
  if (std::abs(eighths - nearest) > 1e-14 || std::fmod(nearest, 2) == 0) return std::nullopt;
  return static_cast<int>(std::fmod(nearest, 4) + 4) % 4;
}

struct LiveTGate {
  std::size_t operation;
  int eighths;
};

/// By sign. Nothing if any rotation that matters is not a T gate.
std::optional<std::vector<LiveTGate>> live_t_gates(const Tape& tape, const Steering& steering) {
  std::vector<LiveTGate> gates;
  for (std::size_t at = steering.signs.size(); at-- > 0;) {
    if (steering.signs[at] == Steering::none) continue;
    const std::optional<int> eighths = odd_eighths(std::get<Rotate>(tape.operations[at]).angle);
    if (!eighths || gates.size() == most_t_gates) return std::nullopt;
    gates.push_back({at, *eighths});
  }
  return gates;
}

/// The reported bits of a noiseless shot, if all its paths give the same but for coins.
std::optional<SparseBits> noiseless_row(const Model& model, double shots, Effort& effort) {
  ColumnSpan coins(effort);
  for (const ColumnId coin : model.coins) {
    if (!model.signs_of(model.columns[coin]).empty()) return std::nullopt;
    coins.add(model.columns[coin]);
  }
  PathFinder finder(model, false, effort);
  const double sampling = shots * nanoseconds_in_kernel(model.steps) * seconds_per_operation;
  const double end = effort.seconds() + std::clamp(sampling / 10, 1e-3, 0.5);
  std::optional<SparseBits> first;
  for (std::vector<Path> open(1); !open.empty();) {
    if (!open.back().can_grow() || effort.seconds() + finder.seconds_to_extend() > end) return std::nullopt;
    std::vector<Path> found = finder.extend(model.signs_of(model.start), open.back());
    open.pop_back();
    for (Path& path : found) {
      if (!path.is_complete()) {
        open.push_back(std::move(path));
        continue;
      }
      if (!first) first = path.reported;
      xor_into(path.reported, *first);
      if (!coins.contains(path.reported)) return std::nullopt;
    }
  }
  if (first) xor_into(*first, model.reported_of(model.start));
  return first;
}

/// The model of a noiseless tape that measures and reports each gate's axis, instead of rotating about it.
Model eigenvalues_of(const Tape& tape, const Steering& steering, std::uint64_t gates, Effort& effort) {
  Tape measuring{tape.num_qubits, tape.num_signals, gates};
  for (std::size_t at = 0; at < tape.operations.size(); ++at) {
    const TapeOperation& operation = tape.operations[at];
    if (const auto* rotate = std::get_if<Rotate>(&operation)) {
      if (steering.signs[at] == Steering::none) continue;
      const std::uint64_t bit = steering.signs[at] - 64 * tape.first_sign_word();
      const Signal outcome = measuring.num_signals++;
      measuring.operations.insert(
          measuring.operations.end(),
          {Measure{rotate->axis, outcome}, Report{outcome, bit}, Report{rotate->reversed, bit}});
    } else if (!std::holds_alternative<Report>(operation) && !std::holds_alternative<Errors>(operation) &&
               !std::holds_alternative<Choice>(operation) && !std::holds_alternative<And>(operation)) {
      measuring.operations.push_back(operation);
    }
  }
  return model_of(measuring, schedule_of(measuring, {}, {}, effort), effort);
}

}  // namespace

std::optional<Model> with_t_gates(const Tape& tape, const Steering& steering, const Model& model,
                                  const Model& reduced, double shots, Effort& effort) {
  if (!steering.axes_commute || reduced.steps.empty()) return std::nullopt;
  const auto gates = live_t_gates(tape, steering);
  if (!gates) return std::nullopt;
  std::optional<SparseBits> start = noiseless_row(reduced, shots, effort);
  if (!start) return std::nullopt;
  const Model eigenvalues = eigenvalues_of(tape, steering, gates->size(), effort);
  if (eigenvalues.coins.size() > 64) return std::nullopt;
  std::vector<std::uint64_t> coins_of(gates->size());
  for (std::size_t coin = 0; coin < eigenvalues.coins.size(); ++coin) {
    for_each_bit(eigenvalues.columns[eigenvalues.coins[coin]],
                 [&](std::uint64_t gate) { coins_of[gate] |= std::uint64_t{1} << coin; });
  }

  std::vector<kernels::TGate> t_gates;
  std::vector<std::size_t> first_gate_of_axis;
  std::map<std::uint64_t, std::size_t> axis_of_coins;
  std::vector<std::uint64_t> new_bits(gates->size(), UINT64_MAX);
  for (std::size_t gate = 0; gate < gates->size(); ++gate) {
    if (coins_of[gate] == 0) continue;  // It is a global phase.
    const auto [axis, is_new] = axis_of_coins.try_emplace(coins_of[gate], axis_of_coins.size());
    if (is_new) first_gate_of_axis.push_back(gate);
    new_bits[gate] = 64 * model.first_sign_word() + t_gates.size();
    t_gates.push_back({static_cast<std::uint8_t>(axis->second),
                       ((*gates)[gate].eighths == 3) != has_bit(eigenvalues.start, gate)});
  }
  if (first_gate_of_axis.size() > kernels::TGate::most_axes) return std::nullopt;

  Model noise_alone = model;
  noise_alone.coins.clear();
  noise_alone.steps.clear();
  Model result = with_columns_mapped(
      noise_alone, [&](BitsView column) { return with_signs_moved(model, column, new_bits, effort); },
      effort);
  result.row_bits = 64 * model.first_sign_word() + t_gates.size();
  result.start = std::move(*start);
  for (const ColumnId coin : reduced.coins)
    result.coins.push_back(result.columns.intern(reduced.columns[coin]));
  result.t_gates = std::move(t_gates);
  for (const std::size_t gate : first_gate_of_axis)
    result.t_axes.push_back(
        {coins_of[gate], result.columns.intern(steering.effects[(*gates)[gate].operation])});
  return result;
}

}  // namespace psifos::near_clifford::faults
