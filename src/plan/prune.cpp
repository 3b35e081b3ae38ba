#include "plan/prune.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "circuit/backward_filter.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/observable_set.hpp"
#include "plan/share_small_outputs.hpp"

namespace psifos::plan {
namespace {

bool is_flip(const Gate& gate) {
  return (gate.kind == GateKind::X || gate.kind == GateKind::Y) && std::abs(gate.power) == 1;
}

bool permutes_basis(const Gate& gate) {
  return is_flip(gate) || (gate.kind == GateKind::Swap && std::abs(gate.power) == 1);
}

/// What the output can still see, moving from the end of a circuit to its start.
class Observer {
 public:
  Observer(const Part& part, std::span<const Register> registers)
      : qubits_(part.num_qubits(), Sight::Nothing), bits_(part.num_bits) {
    for (const Register& reported : registers) {
      std::fill_n(bits_.begin() + reported.first, reported.size, true);
    }
    for (const Measure& measure : part.measurements) sees(measure);
    if (part.demand.small_outputs) {
      for (const PauliFactor& factor : factors_of(*part.demand.small_outputs))
        raise(factor.qubit, Sight::Everything);
    }
    if (!part.demand.observables) return;
    for (const PauliString& string : part.demand.observables->strings()) {
      for (const auto& [qubit, axis] : string)
        raise(qubit, axis == Axis::Z ? Sight::Value : Sight::Everything);
    }
  }

  auto knowledge() const { return std::pair(qubits_, bits_); }

  /// Whether the output depends on it. PackedGates lose the gates that it does not depend on.
  bool keeps(Operation& operation) {
    auto* run = std::get_if<PackedGates>(&operation);
    if (run == nullptr) return sees(operation);
    if (sees_everything()) return true;
    const std::span<const Gate> gates = run->unpack(unpacked_);
    std::vector<const Gate*> seen;
    for (auto gate = gates.rbegin(); gate != gates.rend(); ++gate) {
      if (sees(*gate)) seen.push_back(&*gate);
    }
    if (seen.size() == gates.size()) return true;
    PackedGates::Writer rest;
    for (auto gate = seen.rbegin(); gate != seen.rend(); ++gate) rest.add(**gate);
    *run = rest.finish();
    return !seen.empty();
  }

  void filter(std::vector<Gate>& gates) {
    auto asked = gates.end();
    auto kept = gates.end();
    while (asked != gates.begin() && !sees_everything()) {
      if (sees(*--asked) && --kept != asked) *kept = std::move(*asked);
    }
    gates.erase(asked, kept);
  }

 private:
  /// Then no earlier gate on a qubit is hidden.
  bool sees_everything() const { return fully_seen_ == qubits_.size(); }

  bool sees(const Gate& gate) {
    Sight targets = Sight::Nothing;
    Sight all = Sight::Nothing;
    for (const Qubit target : gate.targets) targets = std::max(targets, qubits_[target]);
    for_each_qubit(gate, [&](Qubit qubit) { all = std::max(all, qubits_[qubit]); });
    const bool classical = all != Sight::Everything;
    if (classical && (targets == Sight::Nothing || is_diagonal_kind(gate.kind))) return false;

    const bool keeps_basis = is_diagonal_kind(gate.kind) || (classical && permutes_basis(gate));
    for (const Qubit target : gate.targets) raise(target, keeps_basis ? Sight::Value : Sight::Everything);
    for (const Control& control : gate.controls) raise(control.qubit, Sight::Value);
    return true;
  }

  bool sees(const Measure& measure) {
    if (!bits_[measure.bit] && qubits_[measure.qubit] != Sight::Everything) return false;
    bits_[measure.bit] = false;
    set(measure.qubit, Sight::Value);
    return true;
  }

  bool sees(const Operation& operation) {
    if (const auto* measure = std::get_if<Measure>(&operation)) return sees(*measure);
    if (const auto* reset = std::get_if<Reset>(&operation)) {
      return set(reset->qubit, Sight::Nothing) != Sight::Nothing;
    }
    const Footprint touched = footprint(operation);
    if (const auto* channel = std::get_if<Channel>(&operation)) {
      // A mixture of Pauli strings carries nothing from one qubit to another, or from phases to values.
      if (!sees_any(touched)) return false;
      if (channel->paulis) return true;
    }
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      if (!sees(*gate)) return false;
    } else {
      if (std::holds_alternative<If>(operation) && !sees_any(touched)) return false;
      for (const Qubit qubit : touched.qubits) raise(qubit, Sight::Everything);
    }
    for (const Bit bit : touched.reads) bits_[bit] = true;
    return true;
  }

  /// With Value, all that is observed commutes with Z on the qubit, so its phases do not matter.
  enum class Sight : std::uint8_t { Nothing, Value, Everything };

  /// Returns what it was before.
  Sight set(Qubit qubit, Sight sight) {
    if (qubits_[qubit] == Sight::Everything) --fully_seen_;
    if (sight == Sight::Everything) ++fully_seen_;
    return std::exchange(qubits_[qubit], sight);
  }

  void raise(Qubit qubit, Sight sight) { set(qubit, std::max(qubits_[qubit], sight)); }

  bool sees_any(const Footprint& touched) const {
    return std::ranges::any_of(touched.qubits, [&](Qubit q) { return qubits_[q] != Sight::Nothing; }) ||
           std::ranges::any_of(touched.writes, [&](Bit bit) { return bits_[bit]; });
  }

  std::vector<Sight> qubits_;
  std::vector<bool> bits_;
  std::size_t fully_seen_ = 0;
  std::vector<Gate> unpacked_;
};

}  // namespace

void settle_known_controls(Part& part) {
  std::vector<std::optional<bool>> values(part.num_qubits(), false);
  std::size_t known = values.size();
  auto kept = part.gates.begin();
  auto next = part.gates.begin();
  while (next != part.gates.end() && known > 0) {
    Gate& gate = *next++;
    if (std::ranges::any_of(gate.controls, [&](Control c) { return values[c.qubit] == !c.value; })) continue;
    std::erase_if(gate.controls, [&](Control control) { return values[control.qubit].has_value(); });
    if (!is_diagonal_kind(gate.kind)) {
      const bool flips = is_flip(gate) && gate.controls.empty();
      for (const Qubit target : gate.targets) {
        std::optional<bool>& value = values[target];
        if (value && !flips) --known;
        value = flips && value ? std::optional(!*value) : std::nullopt;
      }
    }
    if (&gate != &*kept) *kept = std::move(gate);
    ++kept;
  }
  part.gates.erase(kept, next);
}

void drop_unobserved(Part& part, std::span<const Register> registers) {
  Observer observer(part, registers);
  filter_backwards(part.dynamic, observer);
  observer.filter(part.gates);
}

}  // namespace psifos::plan
