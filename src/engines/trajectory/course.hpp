#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engines/trajectory/batch_code.hpp"
#include "execute/ensemble.hpp"
#include "execute/event_clock.hpp"
#include "kernels/batches.hpp"

namespace psifos::trajectory {

using Shots = std::vector<std::uint64_t>;

/// The way of some shots through a batch's code, as far as it is known without their state.
struct Course {
  Shots shots = {};  ///< Several only if none has an event, or once the course has ended.
  /// Those that drew the other outcome of a measurement. Each lot is to start again, on a course of its own.
  std::vector<Shots> departed = {};
  flat::Position position = {};  ///< At the end, or at the instruction that waits for the state.
  std::vector<kernels::batches::Event> events = {};
  Masks error = {};  ///< The product of its Pauli errors.
  EventClock clock = {};
  std::uint64_t draws = 0;
  double uniform = 0;  ///< For the channel that waits.
};

/// Plots courses with the draws that `follow_trajectories` makes, so that both give the same shots.
class Navigator {
 public:
  /// The arguments must outlive it.
  Navigator(const BatchCode& batch, const Ensemble& all);

  /// Whether a shot meets no event on any way through the code.
  bool is_undisturbed(std::uint64_t shot) const;

  /// Overwrites a course with that of one shot, or of some undisturbed ones.
  void start(Course& course, std::span<const std::uint64_t> shots) const;

  bool has_ended(const Course& course) const { return course.position.next == all_.code.size(); }

  /// Goes on, given the expectations of the strings of the site at which it waits.
  void answer(Course& course, std::span<const double> expectations) const;

 private:
  void plot(Course& course) const;

  /// Passes gates and channels up to the next event or other instruction. False if it has to wait.
  bool pass_channels(Course& course) const;
  void take_operator(Course& course, std::size_t choice, double squared_norm) const;
  void take_jump(Course& course, const flat::Jump& jump) const;

  /// Draws for each shot. The course goes on with the majority.
  bool happens(Course& course, double chance) const;

  const BatchCode& batch_;
  const Ensemble& all_;
  std::vector<double> hazard_before_;      ///< By instruction.
  std::vector<std::size_t> next_control_;  ///< The first from each on that is neither gates nor a channel.
};

}  // namespace psifos::trajectory
