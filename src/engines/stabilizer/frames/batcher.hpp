#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/shots/frames.hpp"

namespace psifos::stabilizer {

/// Gathers single operations into instructions. Each joins the earliest instruction of its kind that comes
/// after all that it depends on, so the operations of an instruction are independent. Those of one noise
/// channel stay in order.
class Batcher {
 public:
  using Kind = kernels::FrameInstruction::Kind;

  explicit Batcher(kernels::FrameProgram& program) : program_(program) {}

  std::size_t waiting() const { return operations_.size(); }

  void add(Kind kind, std::span<const std::uint32_t> operands, std::uint32_t channel = 0);

  /// Appends the instructions to the program. No later operation joins them.
  void flush();

 private:
  /// The last instructions that used a slot, numbered from 1 over all flushes.
  struct Uses {
    std::uint32_t read = 0;
    std::uint32_t written = 0;
  };

  Uses& uses_of(kernels::FrameSlot slot);

  kernels::FrameProgram& program_;
  std::vector<Uses> uses_;
  std::uint32_t first_number_ = 1;  ///< That of the first of `batches_`.
  std::vector<kernels::FrameInstruction> batches_;
  std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> numbers_by_kind_;
  std::vector<std::uint32_t> operations_;  ///< The batch of each.
  std::vector<std::uint32_t> operands_;
};

}  // namespace psifos::stabilizer
