#include "engines/trajectory/course.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace psifos::trajectory {
namespace {

kernels::batches::Event& add_event(Course& course, std::size_t instruction) {
  course.events.push_back(
      {static_cast<std::uint32_t>(instruction + 1), course.error.flip, course.error.sign});
  return course.events.back();
}

}  // namespace

Navigator::Navigator(const BatchCode& batch, const Ensemble& all)
    : batch_(batch), all_(all), hazard_before_{0}, next_control_(all.code.size() + 1, all.code.size()) {
  for (const Unraveling* channel : all.channels)
    hazard_before_.push_back(hazard_before_.back() + (channel != nullptr ? channel->hazard() : 0));
  for (std::size_t i = all.code.size(); i-- > 0;)
    next_control_[i] = Ensemble::size_of(all.code[i]) == 0 ? i : next_control_[i + 1];
}

bool Navigator::is_undisturbed(std::uint64_t shot) const {
  constexpr double rounding = 1e-9;
  return EventClock::threshold_for(all_.request.random, shot, 0) > hazard_before_.back() * (1 + rounding);
}

void Navigator::start(Course& course, std::span<const std::uint64_t> shots) const {
  course.shots.assign(shots.begin(), shots.end());
  course.position.next = 0;
  course.position.memory.assign(words_for(all_.region.num_bits), 0);
  course.events.clear();
  course.error = {};
  course.clock = {.threshold = EventClock::threshold_for(all_.request.random, shots.front(), 0)};
  course.draws = 0;
  plot(course);
}

void Navigator::plot(Course& course) const {
  flat::Position& position = course.position;
  while (!has_ended(course)) {
    const flat::Instruction& instruction = all_.code[position.next];
    if (next_control_[position.next] > position.next) {
      if (!pass_channels(course)) return;
    } else if (const auto* assignment = std::get_if<Assign>(&instruction)) {
      position.take(*assignment, all_.region.parameters);
    } else if (const auto* jump = std::get_if<flat::Jump>(&instruction)) {
      take_jump(course, *jump);
    } else if (const auto* misread = std::get_if<flat::Misread>(&instruction)) {
      misread->write(position.memory, happens(course, misread->chance(position.memory)));
      ++position.next;
    } else {
      return;
    }
  }
}

bool Navigator::pass_channels(Course& course) const {
  std::size_t& next = course.position.next;
  const std::size_t end = next_control_[next];
  const std::span<const double> after = std::span(hazard_before_).subspan(next + 1, end - next);
  const double start = hazard_before_[next] - course.clock.hazard;
  next += std::ranges::partition_point(
              after, [&](double hazard) { return hazard - start <= course.clock.threshold; }) -
          after.begin();
  if (next == end) {
    course.clock.hazard = after.back() - start;
    return true;
  }
  course.uniform = course.clock.meet_event(all_.request.random, course.shots.front());
  const std::optional<std::size_t> choice = all_.channels[next]->settled_choice(course.uniform);
  if (choice) take_operator(course, *choice, 1);
  return choice.has_value();
}

void Navigator::take_operator(Course& course, std::size_t choice, double squared_norm) const {
  const Site& site = batch_.sites[course.position.next];
  if (!site.errors.empty()) course.error ^= site.errors[choice];
  kernels::batches::Event& event = add_event(course, course.position.next++);
  if (!site.errors.empty()) return;
  event.matrix = site.matrices[choice];
  event.scale = 1 / std::sqrt(squared_norm);
}

void Navigator::take_jump(Course& course, const flat::Jump& jump) const {
  const std::size_t from = course.position.next;
  course.position.take(jump, all_.region.parameters);
  if (course.position.next == from + 1) return;
  add_event(course, from).skips = true;
  add_event(course, course.position.next);
}

bool Navigator::happens(Course& course, double chance) const {
  const std::uint64_t draw = course.draws++;
  if (chance == 0 || chance == 1) return chance == 1;
  const auto happens_to = [&](std::uint64_t shot) {
    return all_.request.random.uniform(shot, draw) < chance;
  };
  if (course.shots.size() == 1) return happens_to(course.shots.front());
  Shots sides[2];
  for (const std::uint64_t shot : course.shots) sides[happens_to(shot) ? 1 : 0].push_back(shot);
  const bool most = sides[1].size() > sides[0].size();
  course.shots = std::move(sides[most ? 1 : 0]);
  if (Shots& rest = sides[most ? 0 : 1]; !rest.empty()) course.departed.push_back(std::move(rest));
  return most;
}

void Navigator::answer(Course& course, std::span<const double> expectations) const {
  const std::size_t next = course.position.next;
  if (const Unraveling* channel = all_.channels[next]) {
    const auto [choice, squared_norm] = channel->queried_choice(course.uniform, expectations);
    take_operator(course, choice, squared_norm);
  } else {
    // The weights are differences, so one as small as this may be rounding alone.
    constexpr double negligible = 1e-14;
    const double total = expectations[0];
    const double one = (total - expectations[1]) / 2 / total;
    const bool outcome = happens(course, std::min(one, 1 - one) < negligible ? std::round(one) : one);
    if (const auto* measure = std::get_if<Measure>(&all_.code[next]))
      set_bit(course.position.memory, measure->bit, outcome);
    take_operator(course, outcome ? 1 : 0, total * (outcome ? one : 1 - one));
  }
  plot(course);
}

}  // namespace psifos::trajectory
