#include "engines/dense/batch/scheduler.hpp"

#include <algorithm>
#include <utility>

#include "engines/dense/batch/span.hpp"

namespace psifos::dense::batch {
namespace {

using kernels::batches::Code;
using kernels::batches::group_table_bits;
using kernels::batches::most_register_bits;
using kernels::batches::Offset;
using kernels::batches::Pass;
using kernels::batches::Shape;
using kernels::batches::Stage;
using kernels::batches::Step;

/// Steps that have yet to run, with the next at the back.
using Queue = std::vector<const Draft*>;

bool is_matrix(const Draft& draft) {
  return draft.kind == StepKind::Mix || draft.kind == StepKind::Pair;
}

/// The Pauli strings that the steps which were passed over are made of.
class Skipped {
 public:
  bool commutes_with(const Draft& draft) const {
    for (const std::uint64_t packed : strings_.basis()) {
      const Masks other{static_cast<Mask>(packed), static_cast<Mask>(packed >> 32)};
      if (!is_matrix(draft) ? other.anticommutes(draft.qubits[0]) : meets(other, draft)) return false;
    }
    return true;
  }

  void add(const Draft& draft) {
    for (const Masks& qubit : draft.qubits) {
      const std::uint64_t sign = std::uint64_t{qubit.sign} << 32;
      if (is_matrix(draft)) strings_.add(sign);
      strings_.add(is_matrix(draft) ? qubit.flip : qubit.flip | sign);
    }
  }

  int rank() const { return strings_.rank(); }

 private:
  static bool meets(const Masks& string, const Draft& draft) {
    return std::ranges::any_of(draft.qubits, [&](const Masks& qubit) {
      return is_odd(string.flip & qubit.sign) || is_odd(string.sign & qubit.flip);
    });
  }

  Span<std::uint64_t> strings_;
};

/// Removes, in order, each step that `admit` takes and that commutes with all those passed over.
template <class Admit>
Queue take_what_fits(Queue& queue, int bits, const Admit& admit) {
  // It bounds the time where most steps commute.
  const std::size_t most_skipped = 8 * static_cast<std::size_t>(bits);
  Queue taken;
  Queue left;
  Skipped skipped;
  for (; !queue.empty() && left.size() < most_skipped && skipped.rank() < 2 * bits; queue.pop_back()) {
    const Draft* draft = queue.back();
    if (skipped.commutes_with(*draft) && admit(*draft)) {
      taken.push_back(draft);
    } else {
      skipped.add(*draft);
      left.push_back(draft);
    }
  }
  queue.insert(queue.end(), left.rbegin(), left.rend());
  std::ranges::reverse(taken);
  return taken;
}

/// The flips of a stage's registers. A matrix's sign must tell its own register apart from all the others.
class RegisterSet {
 public:
  explicit RegisterSet(int most) : most_(most) {}

  bool is_pair() const { return is_pair_; }
  std::span<const Masks> registers() const { return std::span(registers_).first(span_.rank()); }

  int number_of(Mask flip) const {
    return static_cast<int>(std::ranges::find(registers(), flip, &Masks::flip) - registers().begin());
  }

  bool admit(const Draft& draft) {
    if (is_pair_) return false;
    if (draft.kind == StepKind::Pair) {
      if (has_steps_) return false;
      for (const Masks& qubit : draft.qubits) add(qubit);
      return is_pair_ = true;
    }
    const Masks wanted{draft.qubits[0].flip, draft.kind == StepKind::Mix ? draft.qubits[0].sign : 0};
    if (wanted.flip != 0 && !hold(wanted)) return false;
    return has_steps_ = true;
  }

  /// Fills the registers that are left, from the highest vectors of the tile.
  void fill(std::span<const Mask> tile) {
    for (std::size_t i = tile.size(); i-- > 0 && span_.rank() < most_;) {
      Mask flip = tile[i];
      for (const Masks& other : registers()) flip ^= is_odd(tile[i] & other.sign) ? other.flip : 0;
      add({flip, 0});
    }
  }

  const Span<Mask>& span() const { return span_; }

 private:
  bool add(const Masks& wanted) {
    if (!span_.add(wanted.flip)) return false;
    registers_[span_.rank() - 1] = wanted;
    return true;
  }

  bool hold(const Masks& wanted) {
    for (const Masks& other : registers()) {
      if (other.flip != wanted.flip && (is_odd(wanted.flip & other.sign) || is_odd(wanted.sign & other.flip)))
        return false;
    }
    const int number = number_of(wanted.flip);
    if (number == span_.rank()) return number < most_ && add(wanted);
    Mask& sign = registers_[number].sign;
    if (sign == 0) sign = wanted.sign;
    return wanted.sign == 0 || wanted.sign == sign;
  }

  int most_;
  std::array<Masks, most_register_bits> registers_{};  ///< A sign is zero where no matrix needs one.
  Span<Mask> span_;
  bool has_steps_ = false;
  bool is_pair_ = false;
};

class Scheduler {
 public:
  Scheduler(const Drafts& drafts, SpaceKind space, std::size_t observables, bool adjoint)
      : shape_(kernels::batches::shape_for(space, adjoint)) {
    code_.bits = drafts.bits;
    code_.tile_bits = std::min(drafts.bits, shape_.tile_bits);
    code_.adjoint = adjoint;
    code_.slots = static_cast<std::uint32_t>(observables);
    code_.matrices = drafts.matrices;
    code_.steps.reserve(drafts.steps.size());
    code_.sources.reserve(drafts.steps.size());
    std::size_t begin = 0;
    for (const std::size_t end : drafts.section_ends) {
      Queue queue;
      for (std::size_t i = end; i-- > begin;) queue.push_back(&drafts.steps[i]);
      while (!queue.empty()) add_pass(queue);
      begin = end;
    }
    if (Queue nothing; code_.passes.empty()) add_pass(nothing);
    code_.last_tile = tile_;
    // Whatever reads the state finds all of it written.
    code_.passes.back().touched = (Mask{1} << code_.bits) - 1;
    for (std::size_t pass = 0; pass < code_.passes.size(); ++pass) {
      for (auto step = code_.first_step_of(pass); step < code_.first_step_of(pass + 1); ++step)
        code_.sources[step].part_bits = std::popcount(code_.passes[pass].touched) - code_.tile_bits;
    }
  }

  Code take() && { return std::move(code_); }

 private:
  void add_pass(Queue& queue) {
    Span<Mask> span;
    for (int bit = 0; bit < shape_.low_bits; ++bit) span.add(Mask{1} << bit);
    Queue own = take_what_fits(queue, code_.bits, [&](const Draft& draft) {
      if (span.contains(draft.qubits[0].flip) && span.contains(draft.qubits[1].flip)) return true;
      if (span.rank() == code_.tile_bits) return false;
      Span<Mask> wider = span;
      for (const Masks& qubit : draft.qubits) wider.add(qubit.flip);
      if (wider.rank() <= code_.tile_bits) span = wider;
      return wider.rank() <= code_.tile_bits;
    });
    for (int bit = 0; span.rank() < code_.tile_bits; ++bit) span.add(Mask{1} << bit);
    tile_.assign(span.basis().begin(), span.basis().end());
    std::ranges::sort(tile_);

    Pass pass{.first_stage = static_cast<std::uint32_t>(code_.stages.size())};
    pass.touched = pass.touched_before = code_.passes.empty() ? 0 : code_.passes.back().touched;
    for (const Mask vector : tile_) {
      pass.pivots |= std::bit_floor(vector);
      pass.touched |= vector;
    }
    do {
      add_stage(own);
    } while (!own.empty());
    pass.end_stage = static_cast<std::uint32_t>(code_.stages.size());
    code_.passes.push_back(pass);
  }

  /// Bit i of an offset in scratch stands for the tile's vector i.
  Offset offset_of(Mask vector) const {
    Offset offset{vector, 0};
    for (std::size_t i = 0; i < tile_.size(); ++i)
      offset.tile |= (vector & std::bit_floor(tile_[i])) != 0 ? Mask{1} << i : 0;
    return offset;
  }

  void add_stage(Queue& queue) {
    RegisterSet held(shape_.register_bits);
    const Queue own =
        take_what_fits(queue, code_.bits, [&](const Draft& draft) { return held.admit(draft); });
    held.fill(tile_);
    Stage stage{.first_step = static_cast<std::uint32_t>(code_.steps.size()),
                .groups = static_cast<std::uint32_t>(code_.group_offsets.size()),
                .is_pair = held.is_pair()};
    for (int j = 0; j < shape_.register_bits; ++j) stage.registers[j] = offset_of(held.registers()[j].flip);
    for (auto draft = own.rbegin(); draft != own.rend(); ++draft) add_step(**draft, held);
    stage.end_step = static_cast<std::uint32_t>(code_.steps.size());
    add_groups(held.span());
    code_.stages.push_back(stage);
  }

  void add_step(const Draft& draft, const RegisterSet& held) {
    const Masks& first = draft.qubits[0];
    Step step{.sign = first.sign, .coefficient = code_.coefficients, .kind = draft.kind};
    code_.coefficients += coefficients_of(draft.kind);
    if (first.flip != 0) step.register_bit = static_cast<std::uint8_t>(held.number_of(first.flip));
    unsigned signs = 0;
    for (int j = 0; j < shape_.register_bits; ++j) {
      const unsigned lower_half = (1U << (1 << j)) - 1;
      signs |= (is_odd(held.registers()[j].flip & first.sign) ? signs ^ lower_half : signs) << (1 << j);
    }
    step.signs = static_cast<std::uint16_t>(signs);
    if (code_.adjoint &&
        std::ranges::any_of(draft.factors, [](const Factor& factor) { return factor.scale != 0; }))
      step.slot = std::exchange(code_.slots, code_.slots + (draft.kind == StepKind::Mix ? 3 : 1));
    code_.steps.push_back(step);
    const auto first_factor = static_cast<std::uint32_t>(code_.factors.size());
    code_.factors.insert(code_.factors.end(), draft.factors.begin(), draft.factors.end());
    code_.sources.push_back({{first.flip, draft.qubits[1].flip},
                             {first.sign, draft.qubits[1].sign},
                             first_factor,
                             static_cast<std::uint32_t>(code_.factors.size())});
  }

  /// Any vectors serve that span the tile together with the registers. Neighbouring threads should meet
  /// different banks, so a lowest vector that the registers take is replaced by its sum with a higher one.
  void add_groups(Span<Mask> spanned) {
    std::vector<Offset> vectors;
    const auto try_to_add = [&](Mask vector) {
      if (!spanned.add(vector)) return false;
      vectors.push_back(offset_of(vector));
      return true;
    };
    const std::size_t banks = shape_.bank_bits;
    for (std::size_t i = 0; i < tile_.size(); ++i) {
      if (try_to_add(tile_[i]) || i >= banks) continue;
      for (std::size_t higher = banks; higher < tile_.size() && !try_to_add(tile_[i] ^ tile_[higher]);)
        ++higher;
    }
    const std::size_t low = std::min<std::size_t>(vectors.size(), group_table_bits);
    const std::size_t first = code_.group_offsets.size();
    add_table(std::span(vectors).first(low));
    code_.group_offsets.resize(first + (1U << group_table_bits));
    add_table(std::span(vectors).subspan(low));
  }

  void add_table(std::span<const Offset> vectors) {
    std::vector<Offset>& table = code_.group_offsets;
    const std::size_t first = table.size();
    table.emplace_back();
    for (const Offset& vector : vectors) {
      for (std::size_t i = first, end = table.size(); i < end; ++i)
        table.push_back({table[i].state ^ vector.state, table[i].tile ^ vector.tile});
    }
  }

  Shape shape_;
  Code code_;
  std::vector<Mask> tile_;  ///< The present pass's basis, in ascending order.
};

}  // namespace

kernels::batches::Code schedule(const Drafts& drafts, SpaceKind space, std::size_t observables,
                                bool adjoint) {
  return Scheduler(drafts, space, observables, adjoint).take();
}

}  // namespace psifos::dense::batch
