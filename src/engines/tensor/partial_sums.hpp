#pragma once

#include <string>
#include <vector>

#include "checkpoint/resumable_work.hpp"
#include "engines/tensor/scaled.hpp"

namespace psifos::tensor {

/// The contractions that are finished, and the first slices of the next.
class PartialSums final : public checkpoint::ResumableWork {
 public:
  /// Saved work is taken up only if it has the same label.
  explicit PartialSums(std::string label) : label_(std::move(label)) {}

  const std::vector<Scaled>& finished() const& { return finished_; }
  std::vector<Scaled> finished() && { return std::move(finished_); }
  std::uint64_t slices_done() const { return sum_.slices(); }
  const Scaled& sum() const { return sum_.so_far(); }

  void add_slice(Scaled slice);

  /// Whether the contraction in hand is being made again, in double precision.
  bool is_second_try() const { return !second_try_.empty(); }

  /// Begins that, or goes on with it if its slices have the same label.
  void try_again(std::string label);

  /// Ends the contraction in hand, which has so many values.
  void finish_contraction(std::size_t size);

  bool can_save() const override { return true; }
  bool has_advanced() const override { return advanced_; }
  double bytes_to_save() const override;
  void save(checkpoint::Writer& out) override;
  bool load(checkpoint::Reader& in) override;

 private:
  std::string label_;
  std::vector<Scaled> finished_;
  std::size_t finished_values_ = 0;
  SliceSum sum_;
  std::string second_try_;  ///< Its label.
  bool advanced_ = false;
};

}  // namespace psifos::tensor
