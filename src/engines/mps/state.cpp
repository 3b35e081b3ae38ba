#include "engines/mps/state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engines/mps/expectations.hpp"
#include "engines/mps/order.hpp"
#include "engines/mps/subsystems.hpp"

namespace psifos::mps {
namespace {

/// Gates are fused this many at a time, so that neither a short trial nor memory pays for a long circuit.
constexpr std::size_t gates_per_chunk = 1 << 15;

/// What a matrix does to the other qubits when qubit `bit` enters in the state `input` and leaves as
/// `output`.
Array between(const Array& matrix, std::size_t bit, const QubitState& input, std::size_t output) {
  const std::size_t low = (std::size_t{1} << bit) - 1;
  const auto with = [&](std::size_t index, std::size_t value) {
    return (index & ~low) << 1 | value << bit | (index & low);
  };
  Array result(matrix.rows / 2, matrix.rows / 2);
  for (std::size_t out = 0; out < result.rows; ++out) {
    const auto row = matrix.row(with(out, output));
    for (std::size_t in = 0; in < result.rows; ++in) {
      result(out, in) = row[with(in, 0)] * input[0] + row[with(in, 1)] * input[1];
    }
  }
  return result;
}

/// Makes a matrix ignore every state of qubit `bit` but `input`.
void restrict_input(Array& matrix, std::size_t bit, const QubitState& input) {
  const std::size_t mask = std::size_t{1} << bit;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    if ((i & mask) != 0) continue;
    const Complex image = matrix.entries[i] * input[0] + matrix.entries[i | mask] * input[1];
    matrix.entries[i] = image * std::conj(input[0]);
    matrix.entries[i | mask] = image * std::conj(input[1]);
  }
}

/// If qubit `bit`, entering as `input`, leaves unentangled, takes it out of the matrix and returns its state.
std::optional<QubitState> peel(Array& matrix, std::size_t bit, const QubitState& input) {
  std::array parts{between(matrix, bit, input, 0), between(matrix, bit, input, 1)};
  const std::array weights{linalg::squared_norm(parts[0].entries), linalg::squared_norm(parts[1].entries)};
  const std::size_t larger = weights[1] > weights[0] ? 1 : 0;
  Array& rest = parts[larger];
  Array& other = parts[1 - larger];
  QubitState output{};
  output[larger] = 1;
  if (weights[larger] > 0)
    output[1 - larger] = linalg::inner_product(rest.entries, other.entries) / weights[larger];
  linalg::add_scaled(other.entries, -output[1 - larger], rest.entries);
  if (linalg::squared_norm(other.entries) > linalg::rounding_level * linalg::rounding_level * weights[larger])
    return std::nullopt;
  linalg::scale(rest.entries, linalg::normalise(output));
  matrix = std::move(rest);
  return output;
}

}  // namespace

MpsState::MpsState(std::uint32_t num_qubits, const StateContext& context, std::span<const Gate> gates,
                   std::span<const Gate> later_gates, double later_weight)
    : chain_(num_qubits, context),
      wire_of_(straight_wires(num_qubits)),
      router_(ranks_for(num_qubits, gates, later_gates)),
      gates_expected_(static_cast<double>(gates.size()) +
                      later_weight * static_cast<double>(later_gates.size())) {}

void MpsState::apply(std::span<const Gate> gates) {
  run(gates, std::nullopt);
}

std::vector<Gate> MpsState::advance(std::span<const Gate> gates, const Budget& budget) {
  return run(gates, budget);
}

std::vector<Gate> MpsState::run(std::span<const Gate> gates, const std::optional<Budget>& budget) {
  std::vector<Gate> left;
  while (!gates.empty() && left.empty()) {
    const auto chunk = gates.first(std::min(gates.size(), gates_per_chunk));
    gates = gates.subspan(chunk.size());
    const auto size = static_cast<double>(chunk.size());
    Fusion fusion(chunk, wire_of_, Fusion::Grouping::Runs, router_.ranks());
    const double tolerance_share = size / std::max(gates_expected_, size + static_cast<double>(gates.size()));
    double splits_left = 0;
    std::size_t relabellings = chunk.size();
    for (const GateBlock& block : fusion.blocks()) {
      splits_left += splits(block);
      relabellings -= block.gates.size();
    }
    left = run_chunk({fusion, gates, budget, size, splits_left, splits_left * (1 / tolerance_share - 1)});
    chain_.meter().context().tick(static_cast<double>(relabellings));
  }
  left.insert(left.end(), gates.begin(), gates.end());
  // Whatever reads the state next needs this, and the estimate of the fidelity must not depend on what that
  // is.
  if (left.empty()) chain_.settle();
  return left;
}

/// Returns the chunk's gates that the budget did not cover.
std::vector<Gate> MpsState::run_chunk(Chunk chunk) {
  chain_.meter().set_budget(chunk.budget);
  std::vector<Gate> left;
  try {
    run_blocks(chunk);
  } catch (const BudgetSpent&) {
    left = gates_of(chunk.fusion, std::span(chunk.fusion.blocks()).subspan(chunk.done), wire_of_);
  }
  chain_.meter().set_budget(std::nullopt);
  gates_expected_ -= chunk.size - static_cast<double>(left.size());
  return left;
}

double MpsState::splits(const GateBlock& block) const {
  const auto [low, high] = router_.extent(block.wires);
  return static_cast<double>(high - low);
}

void MpsState::run_blocks(Chunk& chunk) {
  const std::span<GateBlock> blocks = chunk.fusion.blocks();
  while (chunk.done < blocks.size()) {
    const std::size_t count = run_next(chunk);
    double gates = 0;
    for (const GateBlock& block : blocks.subspan(chunk.done, count)) {
      chunk.splits_left -= splits(block);
      gates += real(block.gates.size());
    }
    chunk.done += count;
    advanced_ = true;
    const ScopedValue paused(pause_, &chunk);
    chain_.meter().context().tick(gates);
  }
}

/// Applies the next block, or several that go together, and returns how many. It may reorder the blocks.
std::size_t MpsState::run_next(Chunk& chunk) {
  const std::span<GateBlock> blocks = std::span(chunk.fusion.blocks()).subspan(chunk.done);
  if (chunk.side_by_side.empty()) {
    chain_.settle_if_too_slack();
    if (chunk.done >= chunk.layer_end) chunk.layer_end = chunk.done + router_.sort_layer(chain_, blocks);
    chain_.meter().charge(block_cost(blocks.front()), chain_.bytes());
    chain_.allow_share(1 / std::max(1.0, chunk.splits_left + chunk.splits_later));
    if (const std::optional<Fan> fan = leading_fan(chain_, router_.ranks(), chunk.fusion, blocks)) {
      apply_fan(*fan, blocks.subspan(fan->spokes.size()));
      return fan->spokes.size();
    }
    begin_layer(chunk, gather_layer(chain_, chunk.fusion, blocks));
  }
  if (chunk.side_by_side.empty()) {
    const GateBlock& block = blocks.front();
    if (block.wide) {
      apply_wide(chunk.fusion.gate_on_wires(block.gates.front()), blocks.subspan(1));
    } else {
      apply_matrix(block.wires, chunk.fusion.matrix(block), blocks.subspan(1));
    }
    return 1;
  }

  std::vector<PairGate>& gates = chunk.side_by_side;
  const std::size_t count = chain_.apply_wave(gates, chunk.cut);
  gates.erase(gates.begin(), gates.begin() + static_cast<std::ptrdiff_t>(count));
  // Only now, since the gates of a layer name sites.
  if (gates.empty()) chain_.release_unentangled();
  return count;
}

void MpsState::begin_layer(Chunk& chunk, std::vector<PairGate> gates) {
  if (gates.empty()) return;
  chain_.prepare_layer(gates);
  chain_.allow_share(1 / std::max(real(gates.size()), chunk.splits_left + chunk.splits_later));
  chunk.cut = chain_.cut();
  chunk.layer_end = chunk.done + gates.size();
  chunk.side_by_side = std::move(gates);
}

void MpsState::apply_fan(const Fan& fan, std::span<const GateBlock> coming) {
  router_.link(chain_, fan.hub);
  router_.recall_travellers(chain_, {}, coming);
  chain_.apply_fan(fan.hub, fan.spokes);
  chain_.release_if_unentangled(fan.hub);
  for (const Spoke& spoke : fan.spokes) chain_.release_if_unentangled(spoke.wire);
}

void MpsState::absorb(Complex factor) {
  factor_ *= factor;
  // A gate that changes the norm, such as a Kraus operator, selects a branch as a measurement does.
  if (std::abs(std::norm(factor) - 1) > 1e-9) measured_ = true;
}

void MpsState::apply_matrix(std::vector<Wire> wires, Array matrix, std::span<const GateBlock> coming) {
  const bool unitary = is_unitary(matrix);
  // Loose wires that the gate leaves unentangled stay out of the chain, however distant they are.
  for (std::size_t bit = 0; bit < wires.size(); ++bit) {
    if (chain_.is_loose(wires[bit])) restrict_input(matrix, bit, chain_.loose_state(wires[bit]));
  }
  std::vector<std::pair<Wire, QubitState>> peeled;
  for (std::size_t bit = wires.size(); bit-- > 0;) {
    if (!chain_.is_loose(wires[bit])) continue;
    if (const auto output = peel(matrix, bit, chain_.loose_state(wires[bit]))) {
      peeled.emplace_back(wires[bit], *output);
      wires.erase(wires.begin() + static_cast<std::ptrdiff_t>(bit));
    }
  }

  if (wires.empty()) {
    absorb(matrix.entries[0]);
  } else if (wires.size() == 1 && !chain_.is_loose(wires[0]) && is_unitary(matrix)) {
    chain_.apply_unitary(wires[0], matrix);
  } else {
    const std::size_t first = router_.gather(chain_, wires, coming);
    absorb(chain_.apply(first, in_site_order(chain_, matrix, wires, first), unitary));
    for (const Wire wire : wires) chain_.release_if_unentangled(wire);
  }
  // Only now, because a trial may have stopped the gate above.
  for (const auto& [wire, amplitudes] : peeled) chain_.set_loose(wire, amplitudes);
}

void MpsState::apply_wide(Gate gate, std::span<const GateBlock> coming) {
  const auto never_holds = [&](Wire wire, bool value) {
    return chain_.is_loose(wire) &&
           std::abs(chain_.loose_state(wire)[value ? 1 : 0]) < linalg::rounding_level;
  };
  if (std::ranges::any_of(gate.controls, [&](Control c) { return never_holds(c.qubit, c.value); })) return;
  std::erase_if(gate.controls, [&](Control c) { return never_holds(c.qubit, !c.value); });

  const auto [wires, matrix, controls] = as_controlled_matrix(std::move(gate));
  if (controls.empty()) {
    apply_matrix(wires, matrix, coming);
    return;
  }

  for (const Control& control : controls) router_.link(chain_, control.qubit);
  const std::size_t first = router_.gather(chain_, wires, coming);
  absorb(chain_.apply_controlled(first, in_site_order(chain_, matrix, wires, first), is_unitary(matrix),
                                 controls));
  for (const Wire wire : wires) chain_.release_if_unentangled(wire);
  for (const Control& control : controls) chain_.release_if_unentangled(control.qubit);
}

double MpsState::probability_of_one(Qubit qubit) {
  const auto [zero, one] = chain_.weights(wire_of_[qubit]);
  if (zero < negligible_probability) return 1;
  return one < negligible_probability ? 0 : one;
}

void MpsState::collapse(Qubit qubit, bool outcome, double /*probability*/) {
  chain_.project(wire_of_[qubit], outcome);
  factor_ = std::polar(1.0, std::arg(factor_));
  measured_ = true;
}

std::vector<ReadSite> MpsState::read_sites(std::span<const Qubit> qubits) const {
  std::vector<ReadSite> sites;
  std::vector<ReadSite> linked;
  for (std::size_t bit = 0; bit < qubits.size(); ++bit) {
    const Wire wire = wire_of_[qubits[bit]];
    if (chain_.is_loose(wire)) {
      sites.push_back({nullptr, chain_.loose_state(wire), bit});
      continue;
    }
    while (linked.size() <= chain_.site_of(wire)) {
      linked.push_back({&chain_.at(linked.size())});
    }
    linked[chain_.site_of(wire)].bit = bit;
  }
  sites.insert(sites.end(), linked.begin(), linked.end());
  return sites;
}

std::vector<ReadSite> MpsState::canonical_sites(std::span<const Qubit> qubits) {
  if (!std::ranges::all_of(qubits, [&](Qubit qubit) { return chain_.is_loose(wire_of_[qubit]); })) {
    chain_.settle();
    chain_.expose(0);
  }
  return read_sites(qubits);
}

SiteView MpsState::view_of(std::span<const ReadSite> sites, std::size_t width) const {
  return {chain_.algebra(), sites, width, chain_.bytes()};
}

ShotTable MpsState::sample(std::span<const Qubit> qubits, const ShotRequest& request) {
  const std::vector<ReadSite> sites = canonical_sites(qubits);
  const ScopedValue reading(reading_, true);
  return mps::sample(view_of(sites, qubits.size()), request, chain_.meter().context());
}

void MpsState::probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) {
  const std::vector<ReadSite> sites = canonical_sites(qubits);
  mps::probabilities(view_of(sites, qubits.size()), sink, chain_.meter().context());
}

void MpsState::amplitudes(const AmplitudeSink& sink) {
  // Amplitudes need the norm, but no isometries, for which a state that has outgrown its memory has no room.
  chain_.settle();
  const std::vector<ReadSite> sites = read_sites(straight_wires(static_cast<std::uint32_t>(wire_of_.size())));
  mps::amplitudes(view_of(sites, sites.size()), factor_, sink, chain_.meter().context());
}

std::vector<double> MpsState::expectations(std::span<const PauliString> strings) {
  return mps::expectations(chain_, wire_of_, strings);
}

std::vector<Complex> MpsState::chosen_amplitudes(const ShotTable& basis_states) {
  chain_.settle();
  const std::vector<ReadSite> sites = read_sites(straight_wires(static_cast<std::uint32_t>(wire_of_.size())));
  return mps::chosen_amplitudes(view_of(sites, sites.size()), factor_, basis_states,
                                chain_.meter().context());
}

std::vector<Wire> MpsState::wires_of(std::span<const Qubit> qubits) const {
  std::vector<Wire> wires;
  wires.reserve(qubits.size());
  for (const Qubit qubit : qubits) wires.push_back(wire_of_[qubit]);
  return wires;
}

Matrix MpsState::reduced_density_matrix(std::span<const Qubit> qubits) {
  chain_.settle();
  return mps::reduced_density_matrix(chain_, wires_of(qubits));
}

std::vector<double> MpsState::schmidt_weights(std::span<const Qubit> qubits) {
  chain_.settle();
  std::array<std::vector<Qubit>, 2> sides;  // Of the qubits with sites.
  for (Qubit qubit = 0; qubit < wire_of_.size(); ++qubit) {
    if (!chain_.is_loose(wire_of_[qubit]))
      sides[std::ranges::find(qubits, qubit) == qubits.end() ? 0 : 1].push_back(qubit);
  }
  const std::vector<Qubit>& fewer = sides[sides[0].size() < sides[1].size() ? 0 : 1];
  const std::vector<Wire> wires = wires_of(fewer);
  if (fewer.size() <= few_for_a_density_matrix && exchanges_to_an_end(chain_, wires) > 0)
    return State::schmidt_weights(fewer);
  return mps::schmidt_weights(chain_, wires);
}

double MpsState::truncation_error() const {
  const double error = chain_.losses().error();
  return measured_ && error > 0 ? std::max(error, chain_.meter().context().tolerance) : error;
}

Truncation MpsState::truncation() const {
  return {.max_bond = chain_.losses().widest_bond(), .fidelity = chain_.losses().fidelity()};
}

std::vector<double> MpsState::bonds() const {
  std::vector<double> result(wire_of_.size(), 0);
  for (const Wire wire : chain_.wires()) {
    result[router_.rank(wire)] = real(chain_.at(chain_.site_of(wire)).columns);
  }
  for (std::size_t rank = 0; rank < result.size(); ++rank) {
    if (result[rank] == 0) result[rank] = rank == 0 ? 1 : result[rank - 1];
  }
  return result;
}

}  // namespace psifos::mps
