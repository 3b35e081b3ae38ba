#include "engines/stabilizer/frames/batcher.hpp"

#include <algorithm>

#include "psifos/errors.hpp"

namespace psifos::stabilizer {
namespace {

enum class OperandUse : std::uint8_t { Number, Read, Write, Flip };

OperandUse use_of(Batcher::Kind kind, std::size_t position) {
  switch (kind) {
    case Batcher::Kind::Exchange:
      return OperandUse::Write;
    case Batcher::Kind::Randomize:
    case Batcher::Kind::Reset:
      return position == 0 ? OperandUse::Number : OperandUse::Write;
    case Batcher::Kind::Measure:
      return position == 0 ? OperandUse::Write : position == 1 ? OperandUse::Number : OperandUse::Read;
    case Batcher::Kind::Detect:
      return position == 0 ? OperandUse::Number : OperandUse::Read;
    case Batcher::Kind::Noise:
      return position == 0 ? OperandUse::Read : OperandUse::Flip;
    default:
      return position == 0 ? OperandUse::Write : OperandUse::Read;
  }
}

}  // namespace

// Between two flushes the record's end stays where it is, so offsets that differ modulo the ring's length are
// different slots.
Batcher::Uses& Batcher::uses_of(kernels::FrameSlot slot) {
  if ((slot & kernels::in_record) != 0) slot &= program_.record_length - 1;
  if (slot >= uses_.size()) uses_.resize(program_.slots);
  return uses_[slot];
}

void Batcher::add(Kind kind, std::span<const std::uint32_t> operands, std::uint32_t channel) {
  std::uint32_t earliest = first_number_;
  for (std::size_t position = 0; position < operands.size(); ++position) {
    const OperandUse use = use_of(kind, position);
    if (use == OperandUse::Number) continue;
    const Uses& uses = uses_of(operands[position]);
    earliest = std::max({earliest, uses.written + (use == OperandUse::Flip ? 0 : 1),
                         use == OperandUse::Read ? 0 : uses.read + 1});
  }

  const auto arity = static_cast<std::uint32_t>(operands.size());
  const std::uint64_t variety = kind == Kind::Noise ? channel : arity;
  std::vector<std::uint32_t>& numbers = numbers_by_kind_[variety << 8 | static_cast<std::uint64_t>(kind)];
  if (kind == Kind::Noise && !numbers.empty()) earliest = std::max(earliest, numbers.back());
  if (numbers.empty() || numbers.back() < earliest) {
    numbers.push_back(first_number_ + static_cast<std::uint32_t>(batches_.size()));
    batches_.push_back({.kind = kind, .count = 0, .arity = arity, .channel = channel});
  }
  const std::uint32_t number = *std::lower_bound(numbers.begin(), numbers.end(), earliest);
  ++batches_[number - first_number_].count;
  operations_.push_back(number - first_number_);
  operands_.insert(operands_.end(), operands.begin(), operands.end());

  for (std::size_t position = 0; position < operands.size(); ++position) {
    const OperandUse use = use_of(kind, position);
    if (use == OperandUse::Number) continue;
    Uses& uses = uses_of(operands[position]);
    std::uint32_t& last = use == OperandUse::Read ? uses.read : uses.written;
    last = std::max(last, number);
  }
}

void Batcher::flush() {
  std::size_t end = program_.operands.size();
  if (end + operands_.size() > INT32_MAX)
    throw LimitError("Pauli frames take at most 2^31 operands outside loops, and the circuit has more");
  for (kernels::FrameInstruction& batch : batches_) {
    batch.first_operand = static_cast<std::uint32_t>(end);
    end += std::size_t{batch.count} * batch.arity;
    program_.instructions.push_back(batch);
  }
  program_.operands.resize(end);
  const std::uint32_t* next = operands_.data();
  for (const std::uint32_t index : operations_) {
    kernels::FrameInstruction& batch = batches_[index];
    std::copy_n(next, batch.arity, program_.operands.data() + batch.first_operand);
    next += batch.arity;
    batch.first_operand += batch.arity;
  }
  first_number_ += static_cast<std::uint32_t>(batches_.size());
  batches_.clear();
  numbers_by_kind_.clear();
  operations_.clear();
  operands_.clear();
}

}  // namespace psifos::stabilizer
