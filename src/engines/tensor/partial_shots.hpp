#pragma once

#include <functional>
#include <string>

#include "checkpoint/resumable_work.hpp"
#include "engines/tensor/passes.hpp"
#include "execute/executor.hpp"

namespace psifos::tensor {

/// The shots that are finished, the passes that the next batch has had, and the first slices of its next
/// pass.
class PartialShots final : public checkpoint::ResumableWork {
 public:
  /// Names a pass's network and slices. A saved sum is taken up only if they are the same.
  using LabelOf = std::function<std::string(std::size_t pass)>;

  /// The references must outlive it.
  PartialShots(const Passes& passes, const Region& region, const Request& request, std::uint64_t at_once,
               LabelOf label_of);

  std::uint64_t num_finished() const { return num_finished_; }
  ShotTable finished() && { return std::move(finished_); }

  /// By wire.
  const ShotTable& batch() const { return batch_; }
  std::size_t pass() const { return pass_; }
  std::uint64_t slices_done() const { return sum_.slices(); }

  /// The first pass depends on no shot, so only the first batch contracts it.
  bool needs_contraction() const { return pass_ > 0 || opening_.values.empty(); }

  void add_slice(Scaled slice);

  /// Draws the pass's wires, and goes on to the next. Its contraction, if it needed one, has `size` values.
  void finish_pass(std::size_t size);

  /// `write_bits` turns a shot's wires into its bits.
  void finish_batch(
      const std::function<void(std::span<const std::uint64_t>, std::span<std::uint64_t>)>& write_bits);

  bool can_save() const override { return true; }
  bool has_advanced() const override { return advanced_; }
  double bytes_to_save() const override;
  void save(checkpoint::Writer& out) override;
  bool load(checkpoint::Reader& in) override;

 private:
  void begin_batch();
  std::string label_of_passes() const;
  std::string label_of_sum() const { return sum_.slices() > 0 ? label_of_(pass_) : ""; }

  const Passes& passes_;
  const Request& request_;
  std::size_t num_wires_;
  std::uint64_t at_once_;
  LabelOf label_of_;
  ShotTable finished_;
  std::uint64_t num_finished_ = 0;
  ShotTable batch_;
  std::size_t pass_ = 0;
  Scaled opening_;  ///< What the first pass draws from.
  SliceSum sum_;
  bool advanced_ = false;
};

}  // namespace psifos::tensor
