// How a matrix product state is written to a checkpoint and read back. See docs/checkpoints.md.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "checkpoint/lists.hpp"
#include "engines/mps/state.hpp"
#include "execute/memory_cap.hpp"
#include "execute/saved_gates.hpp"

namespace psifos::mps {
namespace {

using checkpoint::Reader;
using checkpoint::Writer;

using Positions = std::vector<std::uint32_t>;

/// The first release began with a count of operations, which is never negative. Later layouts begin with
/// minus their number.
constexpr double layout = 2;

std::vector<Qubit> sorted_operands(const Gate& gate) {
  std::vector<Qubit> qubits = gate.targets;
  for (const Control& control : gate.controls) qubits.push_back(control.qubit);
  std::ranges::sort(qubits);
  return qubits;
}

/// The gate that gives a block its wires.
std::uint32_t widest_of(std::span<const Gate> gates, const Positions& positions) {
  return *std::ranges::max_element(positions, {}, [&](std::uint32_t position) {
    return gates[position].targets.size() + gates[position].controls.size();
  });
}

/// Whether the gates at these positions can act as one block.
bool form_block(std::span<const Gate> gates, const Positions& positions) {
  const std::vector<Qubit> all = sorted_operands(gates[widest_of(gates, positions)]);
  return (positions.size() == 1 || all.size() <= widest_controlled_matrix) &&
         std::ranges::all_of(positions, [&](std::uint32_t position) {
           return std::ranges::includes(all, sorted_operands(gates[position]));
         });
}

void write_tensor(Writer& out, const linalg::Algebra& algebra, const Tensor& tensor) {
  if (algebra.on_gpu() && tensor.size() > 0) return out.array(algebra.download(tensor).entries);
  out.array(std::span<const Complex>(tensor.entries.get(), tensor.size()));
}

}  // namespace

void Meter::save(Writer& out) const {
  for (const double value : {operations_, recent_price_, recent_cost_}) out.real(value);
  out.flag(lapack_paid_);
}

void Meter::load(Reader& in) {
  for (double* value : {&operations_, &recent_price_, &recent_cost_}) *value = in.real();
  next_tick_ = operations_;
  lapack_paid_ = in.flag();
}

void Meter::load_released(double operations, bool lapack_paid) {
  next_tick_ = operations_ = operations;
  lapack_paid_ = lapack_paid;
}

void Losses::save(Writer& out) const {
  for (const double value : {settled_angle_, open_distance_, settled_fidelity_, open_fidelity_, open_weight_})
    out.real(value);
  out.number(widest_bond_);
  out.flag(capped_);
}

void Losses::load(Reader& in) {
  for (double* value : {&settled_angle_, &open_distance_, &settled_fidelity_, &open_fidelity_, &open_weight_})
    *value = in.real();
  widest_bond_ = in.number();
  capped_ = in.flag();
}

/// The first release kept no estimate of the fidelity, so the least that the bound allows stands in.
void Losses::load_released(double error, std::uint64_t widest_bond) {
  settled_angle_ = error;
  settled_fidelity_ = std::pow(std::cos(std::min(error, std::numbers::pi / 2)), 2);
  widest_bond_ = widest_bond;
}

void Chain::save(Writer& out) const {
  out.real(-layout);
  meter_.save(out);
  losses_.save(out);
  out.numbers(wires_);
  out.number(focus_);
  for (const Slot& slot : slots_) {
    out.number(slot.site == no_site ? 1 : left_bond(slot.tensor));
    if (slot.site == no_site) {
      out.array(slot.loose);
    } else {
      write_tensor(out, algebra_, slot.tensor);
    }
  }
  for (const std::size_t site : {isometries_from_, slack_.first, slack_.end}) out.number(site);
  for (const Wire wire : wires_) {
    write_tensor(out, algebra_, slots_[wire].after.matrix);
    out.array(slots_[wire].after.diagonal);
  }
}

void Chain::load_tensors(Reader& in) {
  wires_ = checkpoint::read_distinct(in, static_cast<std::uint32_t>(slots_.size()));
  renumber_from(0);
  focus_ = in.below(std::max<std::size_t>(wires_.size(), 1));
  for (Slot& slot : slots_) {
    const std::size_t left = in.count();
    const std::vector<Complex> entries = in.array<Complex>();
    in.require(left > 0 && !entries.empty() && entries.size() % (2 * left) == 0 &&
                   (slot.site != no_site || entries.size() == 2),
               "a tensor has the wrong shape");
    require_memory(meter_.context(), bytes() + real(entries.size()) * linalg::bytes_per_entry,
                   "the checkpoint's matrix product state");
    if (slot.site == no_site) {
      slot.loose = {entries[0], entries[1]};
    } else {
      store(slot.site, algebra_.upload(entries, 1), left);
    }
  }
  std::size_t bond = 1;
  for (std::size_t site = 0; site < wires_.size(); ++site)
    in.require(std::exchange(bond, at(site).columns) == left_bond(at(site)), "two bonds do not match");
  in.require(bond == 1, "two bonds do not match");
}

bool Chain::load(Reader& in) {
  const double opening = in.real();
  if (opening >= 0) {
    share_ = in.real();
    const double error = in.real();
    meter_.load_released(opening, in.flag());
    load_tensors(in);
    // Its form was mixed canonical, around the site that is now the focus.
    isometries_from_ = wires_.empty() ? 0 : focus_ + 1;
    std::size_t widest = 1;
    for (const Slot& slot : slots_) widest = std::max(widest, slot.tensor.columns);
    losses_.load_released(error, widest);
    return false;
  }
  in.require(opening == -layout, "its matrix product state has the layout of a later release");
  meter_.load(in);
  losses_.load(in);
  load_tensors(in);
  for (std::size_t* site : {&isometries_from_, &slack_.first, &slack_.end})
    *site = in.below(wires_.size() + 1);
  for (std::size_t site = 0; site < wires_.size(); ++site) {
    const std::size_t bond = at(site).columns;
    const std::vector<Complex> entries = in.array<Complex>();
    Weighting weighting{.diagonal = in.array<double>()};
    in.require(
        entries.size() % bond == 0 && (weighting.diagonal.empty() || weighting.diagonal.size() == bond),
        "a bond's weighting has the wrong shape");
    if (!entries.empty()) weighting.matrix = algebra_.upload(entries, entries.size() / bond);
    set_weighting(site, std::move(weighting));
  }
  return true;
}

void Router::save(Writer& out) const {
  out.numbers(ranks_);
  out.numbers(travellers_);
}

void Router::load(Reader& in) {
  ranks_ = checkpoint::read_permutation(in, static_cast<std::uint32_t>(ranks_.size()));
  travellers_ = checkpoint::read_distinct(in, static_cast<std::uint32_t>(ranks_.size()));
}

void MpsState::save(Writer& out) {
  chain_.save(out);
  router_.save(out);
  out.numbers(wire_of_);
  out.complex(factor_);
  out.real(gates_expected_);
  out.flag(measured_);
  out.flag(pause_ != nullptr);
  if (pause_ == nullptr) return;

  const Chunk& chunk = *pause_;
  const auto blocks = std::span(chunk.fusion.blocks()).subspan(chunk.done);
  write_gates(out, gates_of(chunk.fusion, blocks, wire_of_));
  Positions kept;
  for (const GateBlock& block : blocks) kept.insert(kept.end(), block.gates.begin(), block.gates.end());
  std::ranges::sort(kept);
  out.number(blocks.size());
  for (const GateBlock& block : blocks) {
    out.number(block.gates.size());
    for (const std::uint32_t index : block.gates)
      out.number(std::ranges::lower_bound(kept, index) - kept.begin());
  }
  out.number(chunk.layer_end - std::min(chunk.layer_end, chunk.done));
  for (const double value : {chunk.size, chunk.splits_left, chunk.splits_later}) out.real(value);
  write_gates(out, chunk.later);
  write_budget(out, chunk.budget);
  out.number(chunk.side_by_side.size());
  out.real(chunk.cut.allowed_weight);
  out.flag(chunk.cut.coarse);
}

/// What is left of an interrupted call.
struct MpsState::Loaded {
  std::vector<Gate> gates;
  std::vector<Positions> blocks;
  std::size_t layer_end;
  double size;
  double splits_left;
  double splits_later;
  std::vector<Gate> later;
  std::optional<Budget> budget;
  std::size_t side_by_side = 0;
  linalg::Cut cut = {};
};

void MpsState::load(Reader& in) {
  const auto num_qubits = static_cast<std::uint32_t>(wire_of_.size());
  const bool has_layers = chain_.load(in);
  router_.load(in);
  wire_of_ = checkpoint::read_permutation(in, num_qubits);
  factor_ = in.complex();
  gates_expected_ = in.real();
  measured_ = in.flag();
  if (!in.flag()) return;

  std::vector<Gate> gates = read_gates(in, num_qubits);
  in.require(std::ranges::none_of(gates, is_relabelling), "a swap is in a block");
  std::vector<Positions> blocks(in.below(gates.size() + 1));
  for (Positions& block : blocks) {
    block = in.numbers_below<std::uint32_t>(gates.size());
    in.require(!block.empty() && form_block(gates, block), "a block of gates is not one");
  }
  const std::size_t layer_end = in.below(blocks.size() + 1);
  Loaded loaded{std::move(gates), std::move(blocks),          layer_end,      in.real(), in.real(),
                in.real(),        read_gates(in, num_qubits), read_budget(in)};
  if (has_layers) {
    loaded.side_by_side = in.below(loaded.blocks.size() + 1);
    loaded.cut = chain_.cut();
    loaded.cut.allowed_weight = in.real();
    loaded.cut.coarse = in.flag();
  }
  loaded_ = std::make_shared<const Loaded>(std::move(loaded));
}

std::vector<Gate> MpsState::resume() {
  const std::shared_ptr<const Loaded> loaded = std::move(loaded_);
  if (!loaded) return {};
  Fusion fusion(loaded->gates, wire_of_, Fusion::Grouping::None);
  const std::vector<GateBlock> singles = std::exchange(fusion.blocks(), {});
  for (const Positions& block : loaded->blocks)
    fusion.blocks().emplace_back(singles[widest_of(loaded->gates, block)]).gates = block;
  std::vector<PairGate> side_by_side;
  for (const GateBlock& block : std::span(fusion.blocks()).first(loaded->side_by_side)) {
    std::optional<PairGate> gate = as_pair_gate(chain_, fusion, block);
    if (!gate) throw InputError("the checkpoint is damaged: a layer holds a gate that cannot be in one");
    side_by_side.push_back(std::move(*gate));
  }
  std::vector<Gate> left = run_chunk({.fusion = fusion,
                                      .later = loaded->later,
                                      .budget = loaded->budget,
                                      .size = loaded->size,
                                      .splits_left = loaded->splits_left,
                                      .splits_later = loaded->splits_later,
                                      .layer_end = loaded->layer_end,
                                      .side_by_side = std::move(side_by_side),
                                      .cut = loaded->cut});
  if (left.empty()) return run(loaded->later, loaded->budget);
  left.insert(left.end(), loaded->later.begin(), loaded->later.end());
  return left;
}

}  // namespace psifos::mps
