#include "execute/trajectories.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "execute/ensemble.hpp"
#include "execute/event_clock.hpp"
#include "execute/queued_state.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

constexpr std::uint64_t shots_per_batch = 1 << 20;

struct Shot {
  std::uint64_t number = 0;
  double threshold = 0;  ///< The hazard at which it meets its first event.
};

/// In order of threshold.
using Shots = std::vector<Shot>;

struct Progress : flat::Position {
  EventClock clock = {};
  std::uint64_t draws = 0;
  double drift = 0;
};

/// Shots that have had the same history.
struct Path : Progress {
  Path(const Progress& progress, std::unique_ptr<State> own_state, Shots own_shots)
      : Progress(progress), state(std::move(own_state)), shots(std::move(own_shots)) {}

  std::unique_ptr<State> state;
  Shots shots;
};

/// Follows some shots, depth first, from states that have had the opening gates. Whether a state is flushed
/// depends on a shot's own history alone.
class Walker {
 public:
  Walker(Ensemble& all, const StateFactory& make_state, std::uint64_t spare_bytes)
      : all_(all), make_state_(make_state), spare_bytes_(spare_bytes) {}

  void run(Shots shots) {
    waiting_.push_back(std::move(shots));
    while (!waiting_.empty()) {
      Path path(Progress(), make_state_(), std::move(waiting_.back()));
      path.memory.resize(words_for(all_.region.num_bits));
      waiting_.pop_back();
      follow(path);
    }
  }

 private:
  void follow(Path& path) {
    while (path.next < all_.code.size()) {
      const bool shared = std::isinf(path.clock.threshold);
      for (std::size_t count = shared ? begin_stretch(path) : 1; count > 0; --count)
        std::visit([&](const auto& instruction) { step(path, instruction); }, all_.code[path.next]);
    }
    std::vector<std::uint64_t> numbers;
    for (const Shot& shot : path.shots) numbers.push_back(shot.number);
    all_.finish(*path.state, numbers, path.memory);
  }

  /// Runs `shots` to their end on a copy of the path, after `start`; or later from scratch, if none fits.
  template <class Start>
  void fork(const Path& path, Shots shots, const Start& start) {
    const std::uint64_t bytes = path.state->bytes();
    std::unique_ptr<State> copy = bytes <= spare_bytes_ ? clone_if_possible(*path.state) : nullptr;
    if (!copy) {
      ++all_.replays;
      waiting_.push_back(std::move(shots));
      return;
    }
    Path branch(path, std::move(copy), std::move(shots));
    start(branch);
    spare_bytes_ -= bytes;
    follow(branch);
    spare_bytes_ += bytes;
  }

  /// Sends off the shots that meet an event in the next stretch, and returns how many instructions it has.
  std::size_t begin_stretch(Path& path) {
    double hazard = path.clock.hazard;
    std::size_t end = path.next;
    for (std::size_t size = 0; end < all_.code.size() && size < all_.stretch_size; ++end) {
      if (Ensemble::size_of(all_.code[end]) == 0) break;
      size += Ensemble::size_of(all_.code[end]);
      if (all_.channels[end] != nullptr) hazard += all_.channels[end]->hazard();
    }
    if (hazard > path.clock.hazard) {
      path.state->flush();
      send_off(path, hazard);
    }
    return std::max<std::size_t>(end - path.next, 1);
  }

  void send_off(Path& path, double hazard) {
    const auto stays =
        std::ranges::find_if(path.shots, [&](const Shot& shot) { return shot.threshold >= hazard; });
    std::map<std::vector<std::uint64_t>, Shots> alike;
    std::for_each(path.shots.begin(), stays,
                  [&](const Shot& shot) { alike[future_of(path, shot)].push_back(shot); });
    path.shots.erase(path.shots.begin(), stays);
    const auto leave = [](Path& own) { own.clock.threshold = own.shots.front().threshold; };
    while (!alike.empty()) {
      Shots shots = std::move(alike.extract(alike.begin()).mapped());
      if (alike.empty() && path.shots.empty()) {
        path.shots = std::move(shots);
        leave(path);
      } else {
        fork(path, std::move(shots), leave);
      }
    }
  }

  /// The places and operators of a shot's events; or its number alone, if they depend on the state.
  std::vector<std::uint64_t> future_of(const Path& path, const Shot& shot) const {
    if (path.next < all_.straight_from) return {shot.number};
    std::vector<std::uint64_t> future;
    EventClock clock{path.clock.hazard, shot.threshold};
    for (std::size_t place = path.next; place < all_.code.size(); ++place) {
      const Unraveling* channel = all_.channels[place];
      if (channel == nullptr) continue;
      const std::optional<double> event = clock.advance(*channel, all_.request.random, shot.number);
      if (!event) continue;
      const std::optional<std::size_t> choice = channel->settled_choice(*event);
      if (!choice) return {shot.number};
      future.insert(future.end(), {place, *choice});
    }
    return future;
  }

  /// Draws for each shot whether something with this chance happens, and has `settle` act on it. The smaller
  /// side goes first, which keeps at most log2(shots) states waiting.
  template <class Settle>
  void decide(Path& path, double chance, const Settle& settle) {
    Shots sides[2];
    for (const Shot& shot : path.shots)
      sides[all_.request.random.uniform(shot.number, path.draws) < chance ? 1 : 0].push_back(shot);
    ++path.draws;
    ++path.next;
    const bool most = sides[1].size() > sides[0].size();
    path.shots = std::move(sides[most ? 1 : 0]);
    if (Shots& rest = sides[most ? 0 : 1]; !rest.empty())
      fork(path, std::move(rest), [&](Path& branch) { settle(branch, !most); });
    settle(path, most);
  }

  template <class Then>
  void collapse(Path& path, Qubit qubit, const Then& then) {
    const double one = path.state->probability_of_one(qubit);
    decide(path, one, [&](Path& own, bool outcome) {
      own.state->collapse(qubit, outcome, outcome ? one : 1 - one);
      then(own, outcome);
    });
  }

  void step(Path& path, const Measure& measure) {
    collapse(path, measure.qubit,
             [&](Path& own, bool outcome) { set_bit(own.memory, measure.bit, outcome); });
  }

  void step(Path& path, const Reset& reset) {
    collapse(path, reset.qubit, [&](Path& own, bool outcome) {
      const Gate flip{GateKind::X, {reset.qubit}};
      if (outcome) own.state->apply({&flip, 1});
    });
  }

  void step(Path& path, const flat::Misread& misread) {
    if (std::isinf(path.clock.threshold)) path.state->flush();
    decide(path, misread.chance(path.memory),
           [&](Path& own, bool wrong) { misread.write(own.memory, wrong); });
  }

  void step(Path& path, const Channel& channel) {
    const Unraveling& unraveling = *all_.channels[path.next++];
    const auto event = path.clock.advance(unraveling, all_.request.random, path.shots.front().number);
    unraveling.apply(*path.state, channel.qubits, event, path.drift);
  }

  void step(Path& path, const flat::Gates& run) { path.take(run, all_.region.parameters, *path.state); }
  void step(Path& path, const Assign& assignment) { path.take(assignment, all_.region.parameters); }
  void step(Path& path, const flat::Jump& jump) { path.take(jump, all_.region.parameters); }

  void step(Path& path, const PackedGates& run) { path.take(run, unpacked_, *path.state); }
  static void step(Path& path, const flat::RepeatStart& start) { path.take(start); }

  void step(Path& path, const flat::RepeatEnd& end) {
    path.take(end);
    all_.tick();
  }

  void step(Path& path, const flat::LoopEnd& end) {
    path.take(end, all_.settings.max_loop_turns);
    all_.tick();
  }

  Ensemble& all_;
  const StateFactory& make_state_;
  std::uint64_t spare_bytes_;  ///< For the states that wait.
  std::vector<Shots> waiting_;
  std::vector<Gate> unpacked_;
};

Shots shots_in_order(const RandomStream& random, std::uint64_t first, std::uint64_t count) {
  Shots shots;
  for (std::uint64_t shot = first; shot < first + count; ++shot)
    shots.push_back({shot, EventClock::threshold_for(random, shot, 0)});
  std::ranges::sort(shots, {}, &Shot::threshold);
  return shots;
}

/// Each share repeats the shared path. They shrink, so that the threads finish together.
std::vector<Shots> share_out(Shots shots, const Ensemble& all, std::size_t workers) {
  std::vector<Shots> shares;
  const auto take = [&](Shots::iterator begin, Shots::iterator end) {
    if (begin != end) shares.emplace_back(begin, end);
  };
  auto end = shots.end();
  if (all.straight_from == 0) {
    end = std::ranges::lower_bound(shots, all.total_hazard, {}, &Shot::threshold);
    take(end, shots.end());
  }
  const auto threads = static_cast<std::ptrdiff_t>(workers);
  const std::ptrdiff_t least = std::clamp<std::ptrdiff_t>((end - shots.begin()) / threads, 1, 8);
  for (auto begin = shots.begin(); begin != end;) {
    const std::ptrdiff_t size = std::min(std::max((end - begin) / (3 * threads), least), end - begin);
    take(begin, begin + size);
    begin += size;
  }
  return shares;
}

/// Follows the shots that have not finished, on so many threads of the host, each with `spare_bytes`.
void follow_rest(Ensemble& all, const StateFactory& make_state, kernels::Module* host, std::uint64_t workers,
                 std::uint64_t spare_bytes) {
  const Request& request = all.request;
  for (std::uint64_t done = 0; done < request.shots; done += shots_per_batch) {
    Shots shots = shots_in_order(request.random, request.first_shot + done,
                                 std::min(shots_per_batch, request.shots - done));
    std::erase_if(shots, [&](const Shot& shot) { return all.has_finished(shot.number); });
    if (shots.empty()) continue;
    if (workers == 1) {
      Walker(all, make_state, spare_bytes).run(std::move(shots));
      continue;
    }
    std::vector<Shots> shares = share_out(std::move(shots), all, workers);
    host->parallel_for(
        static_cast<std::int64_t>(shares.size()), static_cast<int>(workers),
        [&](std::int64_t index) { Walker(all, make_state, spare_bytes).run(std::move(shares[index])); });
  }
}

/// Half of the memory is for the states that run, and half for those that wait, beside a copy of the opening
/// state. Returns false if a state outgrows its share; the shots that have finished are kept.
bool follow_in_shares(Ensemble& all, State& opening, StateContext context, std::uint64_t workers) {
  const std::uint64_t memory = std::min(all.settings.state_memory, context.memory_limit);
  const std::uint64_t share = (memory - std::min(memory, opening.bytes())) / (2 * workers);
  if (share < opening.bytes()) return false;
  context.memory_limit = share;
  if (workers > 1) context.threads = 1;
  std::mutex mutex;
  const StateFactory make_state = [&] {
    const std::scoped_lock lock(mutex);
    std::unique_ptr<State> copy = opening.clone();
    copy->move_to(context);
    return std::make_unique<QueuedState>(std::move(copy));
  };
  try {
    follow_rest(all, make_state, context.host, workers, share);
  } catch (const LimitError&) {
    all.rethrow_if_stopped();
    return false;
  }
  return true;
}

}  // namespace

Execution follow_trajectories(const Region& region, const OpeningState& opening_state, StateContext context,
                              const Request& request, const ExecutorSettings& settings) {
  Ensemble all(region, request, settings, false);
  const checkpoint::Attachment attachment(settings.checkpoint, all);
  context.tick = [&all](double /*gates*/) { all.tick(); };
  const std::uint64_t bytes = opening_state(context)->bytes();
  const std::uint64_t states = std::max<std::uint64_t>(settings.state_memory / bytes, 1);
  const auto threads = static_cast<std::uint64_t>(context.threads);
  const bool spread = context.space == context.host && bytes <= largest_spread_state && threads > 1 &&
                      states >= 2 * threads && request.shots >= threads;
  if (spread) context.threads = 1;
  const std::uint64_t workers = spread ? threads : 1;
  const StateFactory make_state = [&] {
    std::unique_ptr<State> state = opening_state(context);
    state->apply(region.gates);
    return state;
  };
  follow_rest(all, make_state, context.host, workers, (states / workers - 1) * bytes);
  return all.take_results();
}

Execution follow_growing_trajectories(const Region& region, const OpeningState& opening_state,
                                      StateContext context, const Request& request,
                                      const ExecutorSettings& settings) {
  Ensemble all(region, request, settings, may_truncate(context));
  const checkpoint::Attachment attachment(settings.checkpoint, all);
  context.tick = [&all](double /*gates*/) { all.tick(); };
  const auto open = [&] {
    std::unique_ptr<State> state = opening_state(context);
    state->apply(region.gates);
    state->flush();
    return state;
  };
  std::unique_ptr<State> opening;
  if (request.shots > 1) {
    opening = open();
    const auto threads = static_cast<std::uint64_t>(context.space == context.host ? context.threads : 1);
    for (std::uint64_t workers = std::min(threads, request.shots); workers > 0; workers /= 2) {
      if (follow_in_shares(all, *opening, context, workers)) return all.take_results();
    }
  }
  // One state has all the memory, so each trajectory starts from the beginning.
  const StateFactory make_state = [&] {
    return std::make_unique<QueuedState>(opening ? std::move(opening) : open());
  };
  follow_rest(all, make_state, context.host, 1, 0);
  return all.take_results();
}

}  // namespace psifos
