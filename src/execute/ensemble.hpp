#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "execute/executor.hpp"
#include "execute/flat_code.hpp"
#include "execute/unraveling.hpp"

namespace psifos {

/// What all trajectories of a region share, on any thread: its code, and the results of the shots that have
/// finished, which are what a checkpoint holds.
class Ensemble final : public checkpoint::ResumableWork {
 public:
  /// The arguments must outlive it. Only with `may_truncate` does it keep and save a Truncation.
  Ensemble(const Region& whole, const Request& wanted, const ExecutorSettings& limits, bool may_truncate);

  /// Zero for all but gates and channels.
  static std::size_t size_of(const flat::Instruction& instruction);

  /// Takes the results of the shots that end in one state, with this classical memory.
  void finish(State& state, std::span<const std::uint64_t> shots, std::span<const std::uint64_t> memory);

  /// The same for shots whose state has been read elsewhere: the basis state that each drew, if anything is
  /// measured, and the expectations of the observables' strings and then of the identity. It does not tick.
  void finish(std::span<const std::uint64_t> shots, std::span<const std::uint64_t> memory,
              std::span<const std::uint32_t> basis_states, std::vector<double> values);

  /// Ask only while no shot is being followed, like the next.
  bool has_finished(std::uint64_t shot) const { return is_finished_[shot - request.first_shot]; }
  Execution take_results();

  /// Only the calling thread may report; the others stop when it has been stopped.
  void tick();
  void rethrow_if_stopped() const {
    if (stopped_) std::rethrow_exception(stop_);
  }

  bool can_save() const override { return true; }
  bool has_advanced() const override { return paths_ > 0; }
  double bytes_to_save() const override;
  void save(checkpoint::Writer& out) override;
  bool load(checkpoint::Reader& in) override;

  const Region& region;
  const Request& request;
  const ExecutorSettings& settings;
  std::vector<flat::Instruction> code;
  std::vector<const Unraveling*> channels;  ///< By instruction.
  double total_hazard = 0;
  std::size_t straight_from = 0;  ///< From this instruction on there are only gates and channels.
  std::size_t stretch_size = 0;   ///< Shots leave the shared path only between stretches.
  std::atomic<std::uint64_t> replays = 0;

 private:
  void record(std::span<const std::uint64_t> shots, std::vector<double> values, double truncation_error,
              const Truncation& truncation);

  Unravelings unravelings_;
  flat::Ending ending_;
  std::vector<PauliString> strings_;  ///< The observables', then the identity, for the norm.
  bool may_truncate_;

  std::mutex mutex_;
  ShotTable rows_;
  std::vector<bool> is_finished_;  ///< By row.
  std::optional<SampleMeans> means_;
  double truncation_error_ = 0;  ///< The largest of any trajectory.
  Truncation truncation_;

  std::atomic<std::uint64_t> paths_ = 0;
  std::atomic<std::uint64_t> finished_ = 0;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> stopped_ = false;
  std::exception_ptr stop_;
};

}  // namespace psifos
