#include "engines/stabilizer/frames/translate.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <optional>
#include <stdexcept>
#include <utility>

#include "engines/stabilizer/frames/batcher.hpp"
#include "engines/stabilizer/frames/channels.hpp"

namespace psifos::stabilizer {
namespace {

using kernels::FrameSlot;

class FrameTranslator {
 public:
  FrameTranslator(const record::Circuit& circuit, const record::Census& census, record::RowKind rows,
                  Formulas formulas, Effort& effort)
      : effort_(effort),

        formulas_(std::move(formulas)),
        reports_parities_(rows == record::RowKind::Parities),
        tracks_paulis_(census.tracks_paulis),
        num_observables_(reports_parities_ ? census.observables : 0) {
    lay_out(circuit, census, census.row_bits(rows));
    condition_ = program_.ones;
  }

  kernels::FrameProgram translate(const record::Circuit& circuit) {
    for (Qubit qubit = 0; qubit < circuit.num_qubits; ++qubit) (*this)(record::Reset{qubit});
    translate(circuit.instructions);
    for (std::uint32_t index = 0; index < num_observables_; ++index) {
      make_room_in_row();
      add(Kind::Detect, {row_bits_++, first_observable_ + index});
    }
    end_segment();

    if (!formulas_.list.empty()) {
      program_.call = [formulas = std::move(formulas_), first = first_variable_](
                          std::uint32_t request, std::span<std::uint64_t> slots,
                          std::span<const std::uint64_t> shots) {
        formulas.evaluate(request, slots.subspan(first * shots.size()), shots);
      };
    }
    return std::move(program_);
  }

  void operator()(const record::Cliffords& cliffords) {
    if (condition_ != program_.ones) return apply_paulis(cliffords.steps);
    for (const auto& [kind, first, second] : cliffords.steps) {
      if (kind == CliffordStep::Kind::H) {
        add(Kind::Exchange, {x(first), z(first)});
      } else if (kind == CliffordStep::Kind::S) {
        add(Kind::Xor, {z(first), x(first)});
      } else if (kind == CliffordStep::Kind::CX) {
        add(Kind::Xor, {x(second), x(first)});
        add(Kind::Xor, {z(first), z(second)});
      } else if (kind == CliffordStep::Kind::CZ) {
        add(Kind::Xor, {z(first), x(second)});
        add(Kind::Xor, {z(second), x(first)});
      } else if (kind == CliffordStep::Kind::Swap) {
        add(Kind::Exchange, {x(first), x(second)});
        add(Kind::Exchange, {z(first), z(second)});
      }
    }
  }

  void operator()(const record::Rotation& /*rotation*/) {
    throw std::logic_error("frames carry no rotation");
  }

  void operator()(const record::Measurement& measurement) {
    if (!measurement.destination) make_room_for_record();
    const FrameSlot bit = slot_of(measurement.destination);
    operands_ = {bit, reference_bits_++};
    list_anticommuting(measurement.observable);
    add(Kind::Measure);
    if (measurement.misreading > 0) {
      operands_ = {condition_, bit};
      add(Kind::Noise, channels_.index_of({{measurement.misreading, {0}}}, 1));
    }
    if (!measurement.destination) count_record();

    // Half of the frames take the new stabilizer, which makes whatever anticommutes with it random.
    operands_ = {coins_++};
    if (measurement.observable.empty() || is_reset_next(measurement.observable)) return;
    for (const auto& [qubit, axis] : measurement.observable) {
      if (axis != Axis::Z) operands_.push_back(x(qubit));
      if (axis != Axis::X) operands_.push_back(z(qubit));
    }
    add(Kind::Randomize);
  }

  void operator()(const record::Reset& reset) {
    add(Kind::Reset, {coins_++, x(reset.qubit), z(reset.qubit)});
  }

  void operator()(const record::PauliNoise& noise) {
    const PauliChannel& channel = channel_of(noise);
    for (std::size_t group = 0; group < noise.qubits.size(); group += noise.width) {
      if (noise.heralded) {
        make_room_for_record();
        add(Kind::Parity, {slot_of({})});
      }
      operands_ = {condition_};
      for (const std::uint32_t half : channel.halves)
        operands_.push_back(x(noise.qubits[group + half / 2]) + half % 2);
      if (noise.heralded) operands_.push_back(slot_of({}));
      if (channel.index) add(Kind::Noise, *channel.index);
      if (noise.heralded) count_record();
    }
  }

  /// Noise sets one of the bodies' conditions.
  void operator()(const record::Mixture& mixture) {
    std::vector<SlotError> choices;
    std::vector<FrameSlot> conditions;
    std::vector<const record::Block*> bodies;
    for (std::size_t choice = 0; choice < mixture.bodies.size(); ++choice) {
      if (!(mixture.probabilities[choice] > 0) || mixture.bodies[choice].empty()) continue;
      choices.push_back({mixture.probabilities[choice], {static_cast<std::uint32_t>(choices.size())}});
      bodies.push_back(&mixture.bodies[choice]);
      add(Kind::Parity, {conditions.emplace_back(borrow())});
    }
    if (choices.empty()) return;
    operands_ = {condition_};
    operands_.insert(operands_.end(), conditions.begin(), conditions.end());
    add(Kind::Noise, channels_.index_of(choices, choices.size()));
    ++mixtures_;
    for (std::size_t choice = 0; choice < bodies.size(); ++choice)
      translate_under(conditions[choice], *bodies[choice]);
    --mixtures_;
  }

  void operator()(const record::Store& store) {
    if (store.destination && formulas_.is_request(*store.destination)) {
      flush();
      add_control(Kind::Call, {condition_, *store.destination});
    }
    if (!store.destination) make_room_for_record();
    const FrameSlot bit = slot_of(store.destination);
    if (condition_ == program_.ones) {
      compute(bit, store);
    } else {
      const FrameSlot change = borrow();
      compute(change, store);
      add(Kind::Xor, {change, bit});
      add(Kind::And, {change, change, condition_});
      add(Kind::Xor, {bit, change});
      spare_.push_back(change);
    }
    if (!store.destination) count_record();
  }

  void operator()(const record::When& when) {
    const FrameSlot condition = borrow();
    compute(condition, when.condition);
    if (condition_ != program_.ones) add(Kind::And, {condition, condition, condition_});
    translate_under(condition, when.body);
  }

  void operator()(const record::Repeat& repeat) {
    if (repeat.turns == 1) return translate(repeat.body);
    if (++depth_ > kernels::FrameProgram::max_depth) {
      throw LimitError(
          fmt::format("Pauli frames take loops nested at most {} deep", kernels::FrameProgram::max_depth));
    }
    end_segment();
    const std::size_t start = program_.instructions.size();
    add_control(Kind::Repeat,
                {static_cast<std::uint32_t>(repeat.turns), static_cast<std::uint32_t>(repeat.turns >> 32)});
    translate(repeat.body);
    end_segment();
    --depth_;
    // A loop of Paulis alone changes no frame.
    if (program_.instructions.size() == start + 1) return program_.instructions.pop_back();
    add_control(Kind::EndRepeat, {static_cast<std::uint32_t>(start)});
  }

  void operator()(const record::Detector& detector) {
    if (!reports_parities_) return;
    make_room_in_row();
    operands_ = {row_bits_++};
    list(detector.parity);
    add(Kind::Detect);
  }

  void operator()(const record::ObservablePart& part) {
    if (!reports_parities_) return;
    operands_.assign(2, first_observable_ + part.index);
    list(part.parity);
    list_anticommuting(part.tracked);
    add(Kind::Parity);
  }

 private:
  using Kind = Batcher::Kind;

  struct PauliChannel {
    std::optional<std::uint32_t> index;  ///< Unset if it does nothing.
    /// The frames that some error flips: twice the position in the group, and one more for Z.
    std::vector<std::uint32_t> halves;
  };

  void lay_out(const record::Circuit& circuit, const record::Census& census, double width) {
    // A longer ring lets more measurements share an instruction.
    const double roomy = std::clamp(circuit.num_qubits + 64.0, 128.0, 2048.0);
    const auto ring_for = [](double bits) { return std::exp2(std::ceil(std::log2(std::max(bits, 64.0)))); };
    const double record =
        ring_for(std::min(census.records, std::max(roomy, static_cast<double>(census.longest_lookback) + 1)));
    const double row = reports_parities_ ? ring_for(std::min(width, roomy)) : 0;
    const double slots =
        record + row + 1 + circuit.num_variables + num_observables_ + 2.0 * circuit.num_qubits;
    if (slots > 0x1p30)
      throw LimitError(
          fmt::format("Pauli frames hold at most 2^30 bits of a shot at once, not {:.4g}", slots));
    effort_.require_room_for(8 * slots, "a block of Pauli frames");

    program_.width = static_cast<std::uint64_t>(width);
    program_.record_length = program_.slots = static_cast<std::uint32_t>(record);
    const auto take = [&](std::uint32_t count) {
      return std::exchange(program_.slots, program_.slots + count);
    };
    program_.row = {0, program_.record_length};
    if (reports_parities_)
      program_.row = {take(static_cast<std::uint32_t>(row)), static_cast<std::uint32_t>(row)};
    program_.ones = take(1);
    first_variable_ = take(circuit.num_variables);
    first_observable_ = take(num_observables_);
    first_qubit_ = take(2 * circuit.num_qubits);
  }

  FrameSlot x(Qubit qubit) const { return first_qubit_ + 2 * qubit; }
  FrameSlot z(Qubit qubit) const { return x(qubit) + 1; }

  FrameSlot looking_back(std::uint64_t lookback) const {
    return kernels::in_record |
           (static_cast<std::uint32_t>(records_ - lookback) & (program_.record_length - 1));
  }

  FrameSlot slot_of(const record::Destination& destination) const {
    return destination ? first_variable_ + *destination : looking_back(0);
  }

  /// A scratch slot. Many take turns, or operations that are independent would wait for each other.
  FrameSlot borrow() {
    if (spare_.size() < 64) return program_.slots++;
    const FrameSlot slot = spare_.front();
    spare_.pop_front();
    return slot;
  }

  void translate(const record::Block& block) {
    for (const record::Instruction& instruction : block) {
      following_ = &instruction == &block.back() ? nullptr : &instruction + 1;
      std::visit(*this, instruction);
    }
  }

  void translate_under(FrameSlot condition, const record::Block& body) {
    const FrameSlot outer = std::exchange(condition_, condition);
    translate(body);
    condition_ = outer;
    spare_.push_back(condition);
  }

  bool is_reset_next(const PauliString& string) const {
    const auto* reset = std::get_if<record::Reset>(following_);
    return reset != nullptr && string.size() == 1 && string[0].qubit == reset->qubit;
  }

  void apply_paulis(std::span<const CliffordStep> paulis) {
    const bool reference_may_apply = tracks_paulis_ && mixtures_ == 0;
    const FrameSlot differing = reference_may_apply ? borrow() : condition_;
    if (reference_may_apply) add(Kind::Measure, {differing, reference_bits_++, condition_});
    for (const CliffordStep& pauli : paulis)
      add(Kind::Xor, {pauli.kind == CliffordStep::Kind::X ? x(pauli.first) : z(pauli.first), differing});
    if (reference_may_apply) spare_.push_back(differing);
  }

  void list(const record::Parity& parity) {
    for (const std::uint64_t lookback : parity.lookbacks) operands_.push_back(looking_back(lookback));
    for (const record::Variable variable : parity.variables) operands_.push_back(first_variable_ + variable);
    if (parity.inverted) operands_.push_back(program_.ones);
  }

  void list_anticommuting(const PauliString& string) {
    for (const auto& [qubit, axis] : string) {
      if (axis != Axis::X) operands_.push_back(x(qubit));
      if (axis != Axis::Z) operands_.push_back(z(qubit));
    }
  }

  void compute(FrameSlot result, const record::Parity& parity) {
    operands_ = {result};
    list(parity);
    add(Kind::Parity);
  }

  void compute(FrameSlot result, const record::Store& store) {
    if (!store.factor) return compute(result, store.value);
    std::vector<FrameSlot> borrowed;
    const auto slot_with = [&](const record::Parity& parity) {
      operands_.clear();
      list(parity);
      if (operands_.size() == 1) return operands_[0];
      compute(borrowed.emplace_back(borrow()), parity);
      return borrowed.back();
    };
    add(Kind::And, {result, slot_with(store.value), slot_with(*store.factor)});
    spare_.insert(spare_.end(), borrowed.begin(), borrowed.end());
  }

  const PauliChannel& channel_of(const record::PauliNoise& noise) {
    const auto [entry, is_new] = pauli_channels_.try_emplace({noise.errors.get(), noise.heralded});
    PauliChannel& channel = entry->second;
    if (!is_new) return channel;
    std::vector<SlotError> errors;
    std::map<std::uint32_t, std::uint32_t> positions;
    for (const PauliTerm& term : *noise.errors) {
      if (!(term.coefficient > 0) || (term.string.empty() && !noise.heralded)) continue;
      errors.push_back({term.coefficient, {}});
      const auto flip = [&](std::uint32_t half) {
        const auto place = positions.try_emplace(half, static_cast<std::uint32_t>(channel.halves.size()));
        if (place.second) channel.halves.push_back(half);
        errors.back().flips.push_back(place.first->second);
      };
      for (const auto& [position, axis] : term.string) {
        if (axis != Axis::Z) flip(2 * position);
        if (axis != Axis::X) flip(2 * position + 1);
      }
    }
    const auto herald = static_cast<std::uint32_t>(channel.halves.size());
    for (SlotError& error : errors) {
      if (noise.heralded) error.flips.push_back(herald);
    }
    effort_.spend(200 * static_cast<double>(errors.size()));
    if (!errors.empty()) channel.index = channels_.index_of(errors, herald + (noise.heralded ? 1 : 0));
    return channel;
  }

  /// Up to 63 bits from before the segment may still wait in the row's ring.
  void make_room_in_row() {
    if (program_.width > program_.row.length && row_bits_ + 64 > program_.row.length) end_segment();
  }

  void make_room_for_record() {
    if (!reports_parities_) make_room_in_row();
  }

  void count_record() {
    ++records_;
    if (!reports_parities_) ++row_bits_;
  }

  void add(Kind kind, std::initializer_list<std::uint32_t> operands) {
    operands_ = operands;
    add(kind);
  }

  /// An operation on `operands_`.
  void add(Kind kind, std::uint32_t channel = 0) {
    effort_.spend(30 + 5 * static_cast<double>(operands_.size()));
    batcher_.add(kind, operands_, channel);
    if (batcher_.waiting() >= 1 << 15) flush();
  }

  void add_control(Kind kind, std::initializer_list<std::uint32_t> operands) {
    program_.instructions.push_back(
        {.kind = kind, .first_operand = static_cast<std::uint32_t>(program_.operands.size())});
    program_.operands.insert(program_.operands.end(), operands);
  }

  void flush() {
    batcher_.flush();
    const double bytes = bytes_of(program_);
    effort_.hold(bytes - std::exchange(bytes_held_, bytes), "the program of Pauli frames");
  }

  /// Within a segment, offsets into the record, the reference and the row count from where they were at its
  /// start.
  void end_segment() {
    flush();
    if (coins_ > 0 || records_ > 0 || reference_bits_ > 0 || row_bits_ > 0)
      add_control(Kind::Advance, {coins_, records_, reference_bits_, row_bits_});
    coins_ = records_ = reference_bits_ = row_bits_ = 0;
  }

  Effort& effort_;

  Formulas formulas_;
  bool reports_parities_;
  bool tracks_paulis_;
  std::uint32_t num_observables_;

  kernels::FrameProgram program_;
  Batcher batcher_{program_};
  ChannelTable channels_{program_};
  std::map<std::pair<const std::vector<PauliTerm>*, bool>, PauliChannel> pauli_channels_;
  double bytes_held_ = 0;

  FrameSlot first_variable_ = 0;
  FrameSlot first_observable_ = 0;
  FrameSlot first_qubit_ = 0;
  std::deque<FrameSlot> spare_;

  const record::Instruction* following_ = nullptr;  ///< After the instruction in hand, in its block.
  FrameSlot condition_ = 0;                         ///< The shots that run the instruction in hand.
  int mixtures_ = 0;                                ///< Around it.
  int depth_ = 0;
  std::vector<std::uint32_t> operands_;
  std::uint32_t coins_ = 0;
  std::uint32_t records_ = 0;
  std::uint32_t reference_bits_ = 0;
  std::uint32_t row_bits_ = 0;
};

}  // namespace

kernels::FrameProgram translate_to_frames(const record::Circuit& circuit, const record::Census& census,
                                          record::RowKind rows, Formulas formulas, Effort& effort) {
  return FrameTranslator(circuit, census, rows, std::move(formulas), effort).translate(circuit);
}

double bytes_of(const kernels::FrameProgram& program) {
  const auto bytes = [](const auto& array) { return static_cast<double>(array.size() * sizeof(array[0])); };
  return bytes(program.instructions) + bytes(program.operands) + bytes(program.channels) +
         bytes(program.errors) + bytes(program.masks) + bytes(program.reference);
}

}  // namespace psifos::stabilizer
