#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "execute/channel_branches.hpp"
#include "execute/executor.hpp"
#include "execute/flat_code.hpp"

namespace psifos {

/// All that the executor has found and has still to follow, which is what a checkpoint holds of it.
class Branches : public checkpoint::ResumableWork {
 public:
  bool can_save() const override;
  bool has_advanced() const override;
  double bytes_to_save() const override;
  void save(checkpoint::Writer& out) override;
  bool load(checkpoint::Reader& in) override;

 protected:
  struct Outcome {
    bool value = false;
    double probability = 1;
  };

  /// The classical side of a branch.
  struct Cursor : flat::Position {
    /// The collapses and misreadings so far. It numbers a shot's draws, so they depend on its own path alone.
    std::size_t collapses = 0;
    /// The value of each qubit that no gate has acted on since it collapsed. Asking the state would cost a
    /// pass.
    std::vector<std::optional<bool>> settled;
    /// Within a channel on a pure state: its branches, and how many of them have been passed over.
    std::shared_ptr<const std::vector<ChannelBranch>> channel_branches;
    std::size_t passed = 0;
    bool resets_by_outcome = false;  ///< Within a reset that has been found not to merge.
  };

  /// What a branch is followed for.
  struct Share {
    std::span<std::uint64_t> shots;  ///< Ascending.
    double probability = 0;          ///< Zero if it is not wanted, or negligible.

    bool empty() const { return shots.empty() && probability == 0; }
  };

  /// The heavier side of a split. Every waiting branch leaves from the path of the running one.
  struct Waiting {
    std::size_t depth = 0;  ///< How many outcomes it has in common with that path.
    Outcome outcome;
    Share share;
    std::unique_ptr<State> state = nullptr;  ///< From before the collapse; null if no copy fitted.
    Cursor cursor = {};                      ///< Where that state is to be led on from.
    std::uint64_t bytes = 0;
  };

  /// Where a tick comes from.
  enum class Moment : std::uint8_t { InState, BetweenSteps, Rearranging };

  Branches(const Region& region, const Request& request, const ExecutorSettings& settings);

  bool follows_every_branch() const { return request_.probabilities || request_.observables != nullptr; }
  Cursor first_cursor() const;

  const Region& region_;
  const Request& request_;
  const ExecutorSettings& settings_;
  std::vector<std::uint64_t> shot_numbers_;
  Execution result_;
  double opening_error_ = 0;
  Truncation opening_truncation_;

  std::unique_ptr<State> state_;
  Share share_;
  bool listed_ = false;           ///< The running branch has ended, and its probabilities have been added.
  std::vector<Outcome> history_;  ///< Of the running branch. It is ahead of the cursor during a replay.
  std::vector<Waiting> waiting_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t splits_ = 0;
  double finished_ = 0;

  Moment moment_ = Moment::InState;
  bool advanced_ = false;
  /// A resumed run inspects its state again, so none is saved that later readings may have rounded otherwise.
  bool inspected_ = false;

 private:
  Saveable* running() const;
  Saveable* oldest_waiting() const;
  void write_share(checkpoint::Writer& out, const Share& share) const;
  Share read_share(checkpoint::Reader& in, std::vector<bool>& taken, std::size_t& used);
  void load_oldest_waiting(checkpoint::Reader& in);
};

}  // namespace psifos
