#include "engines/trajectory/batch_runner.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "engines/dense/batch/costs.hpp"
#include "engines/trajectory/course.hpp"

namespace psifos::trajectory {
namespace {

using kernels::batches::Event;
using kernels::batches::Script;

/// These bound the host's memory for courses.
constexpr std::size_t most_courses = 1 << 15;
constexpr std::size_t most_events = 1 << 18;
constexpr std::size_t most_shots = 1 << 20;

/// One row of a batch.
struct Trajectory {
  Course course;
  std::uint32_t place = 0;  ///< Its state has had all that comes before.
};

class BatchRunner {
 public:
  BatchRunner(const BatchCode& batch, Ensemble& all, const StateContext& context, std::uint64_t memory_limit)
      : batch_(batch), all_(all), context_(context), memory_limit_(memory_limit), navigator_(batch, all) {}

  void run() {
    const std::uint64_t end = all_.request.first_shot + all_.request.shots;
    for (std::uint64_t shot = all_.request.first_shot; shot < end;) {
      shot = plot(shot, std::min(end, shot + most_shots));
      in_chunks(plotted_, false, [&](std::span<Trajectory> rows) { run_whole(rows); });
      while (!waiting_.empty()) run_waiting();
    }
  }

 private:
  /// Those that depart from them wait next. They are a minority of a row's shots, so the rounds are few.
  void run_waiting() {
    // Neighbours that wait at about the same place share their passes, which matters across a CPU's lanes.
    std::ranges::stable_sort(waiting_, {}, [](const Trajectory& each) { return each.course.position.next; });
    in_chunks(waiting_, true, [&](std::span<Trajectory> rows) { run_in_pieces(rows); });
    for (Trajectory& row : waiting_) std::ranges::move(row.course.departed, std::back_inserter(departed_));
    waiting_.clear();
    for (; !departed_.empty() && waiting_.size() < most_courses; departed_.pop_back())
      navigator_.start(waiting_.emplace_back().course, departed_.back());
  }

  /// Sorts shots into those whose course is known to the end, each course once, and the others. Returns the
  /// first shot that it has not looked at.
  std::uint64_t plot(std::uint64_t shot, std::uint64_t end) {
    plotted_.clear();
    Shots undisturbed;
    std::map<std::vector<std::uint32_t>, std::size_t> known;
    std::vector<std::uint32_t> key;
    Course course;
    for (std::size_t events = 0;
         shot < end && plotted_.size() + waiting_.size() < most_courses && events < most_events; ++shot) {
      if (all_.has_finished(shot)) continue;
      if (batch_.collapses > 0 && navigator_.is_undisturbed(shot)) {
        undisturbed.push_back(shot);
        continue;
      }
      navigator_.start(course, {&shot, 1});
      if (!navigator_.has_ended(course)) {
        waiting_.push_back({course});
        events += course.events.size();
        continue;
      }
      key.clear();
      for (const Event& event : course.events)
        key.insert(key.end(), {event.place, event.flip, event.sign, event.matrix});
      const auto [entry, is_new] = known.try_emplace(key, plotted_.size());
      if (is_new) {
        plotted_.push_back({course});
        events += course.events.size();
      } else {
        plotted_[entry->second].course.shots.push_back(shot);
      }
    }
    if (!undisturbed.empty()) navigator_.start(waiting_.emplace_back().course, undisturbed);
    return shot;
  }

  template <class Run>
  void in_chunks(std::span<Trajectory> rows, bool in_pieces, const Run& run_chunk) {
    if (rows.empty()) return;
    const kernels::batches::Room room = dense::batch::room_for(
        batch_.code, {context_.space_kind(), context_.threads, memory_limit_, rows.size(), 0, in_pieces});
    kernel_.reset();
    kernel_ = context_.space->load_batch(batch_.code, room, context_.threads);
    for (std::size_t first = 0; first < rows.size(); first += room.rows) {
      run_chunk(rows.subspan(first, std::min(room.rows, rows.size() - first)));
      all_.tick();
    }
  }

  kernels::Poll poll() const {
    return [this](double /*share*/) { all_.tick(); };
  }

  /// Writes each row's script, from where it stands up to `limit` or the place at which it waits.
  kernels::batches::Rows write_scripts(std::span<Trajectory> rows, std::uint32_t limit) {
    scripts_.clear();
    events_.clear();
    for (Trajectory& row : rows) {
      const std::uint32_t end = std::min(static_cast<std::uint32_t>(row.course.position.next + 1), limit);
      Script script{row.place, end};
      if (end > row.place) {
        script.first_pass = batch_.first_pass_from[row.place];
        script.end_pass = batch_.end_pass_before[end];
        // Of the events before it, only the last still counts.
        std::vector<Event>& own = row.course.events;
        const auto ahead = std::ranges::lower_bound(own, row.place, {}, &Event::place);
        if (ahead != own.begin()) own.erase(own.begin(), ahead - 1);
        script.first_event = static_cast<std::uint32_t>(events_.size());
        events_.insert(events_.end(), own.begin(), std::ranges::lower_bound(own, end, {}, &Event::place));
        script.end_event = static_cast<std::uint32_t>(events_.size());
        row.place = end;
      }
      scripts_.push_back(script);
    }
    return {.count = rows.size(), .scripts = scripts_, .events = events_};
  }

  void run_whole(std::span<Trajectory> rows) {
    kernels::batches::Rows inputs = write_scripts(rows, batch_.end_place());
    inputs.origins = prepare_reading(rows);
    kernel_->run(inputs, {expectations_}, poll());
    finish(rows);
  }

  void run_in_pieces(std::span<Trajectory> rows) {
    kernel_->start(rows.size());
    for (std::size_t section = 0; section <= batch_.section_starts.size(); ++section) {
      const std::uint32_t limit =
          section < batch_.section_starts.size() ? batch_.section_starts[section] : batch_.end_place();
      do {
        kernel_->advance(write_scripts(rows, limit), poll());
      } while (answer_queries(rows, limit));
    }
    const std::span<const kernels::batches::Mask> origins = prepare_reading(rows);
    kernel_->read({.count = rows.size(), .origins = origins}, {expectations_}, poll());
    finish(rows);
  }

  /// Lets the rows go on whose states stand where they wait. False if all have reached `limit`.
  bool answer_queries(std::span<Trajectory> rows, std::uint32_t limit) {
    const auto strings_of = [&](const Trajectory& row) -> std::span<const SignedString> {
      if (navigator_.has_ended(row.course) || row.course.position.next + 1 != row.place) return {};
      return batch_.sites[row.course.position.next].strings;
    };
    std::vector<kernels::batches::Probe> probes;
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      for (const SignedString& string : strings_of(rows[i]))
        probes.push_back({i, string.masks.flip, string.masks.sign, string.imaginary});
    }
    if (probes.empty()) return false;
    std::vector<double> values(probes.size());
    kernel_->probe(probes, values);
    std::span<double> unread = values;
    for (Trajectory& row : rows) {
      const std::span<const SignedString> strings = strings_of(row);
      if (strings.empty()) continue;
      for (std::size_t i = 0; i < strings.size(); ++i) {
        if (strings[i].negative != strings[i].masks.anticommutes(row.course.error)) unread[i] = -unread[i];
      }
      navigator_.answer(row.course, unread.first(strings.size()));
      unread = unread.subspan(strings.size());
    }
    return std::ranges::any_of(rows, [&](const Trajectory& row) { return row.place < limit; });
  }

  /// Returns each row's origin.
  std::span<const kernels::batches::Mask> prepare_reading(std::span<const Trajectory> rows) {
    expectations_.resize(rows.size() * batch_.strings.size());
    origins_.clear();
    for (const Trajectory& row : rows) origins_.push_back(batch_.origin ^ row.course.error.flip);
    return origins_;
  }

  /// The basis state of each shot, row after row.
  std::vector<std::uint32_t> draw(std::span<const Trajectory> rows) {
    std::vector<std::uint32_t> owners;
    std::vector<double> uniforms;
    std::vector<std::uint32_t> basis_states;
    const auto flush = [&] {
      basis_states.resize(basis_states.size() + owners.size());
      kernel_->draw(owners, uniforms, std::span(basis_states).last(owners.size()));
      owners.clear();
      uniforms.clear();
    };
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      for (const std::uint64_t shot : rows[i].course.shots) {
        if (owners.size() == dense::batch::shots_at_once) flush();
        owners.push_back(i);
        uniforms.push_back(all_.request.random.uniform(shot, first_final_draw));
      }
    }
    flush();
    return basis_states;
  }

  void finish(std::span<const Trajectory> rows) {
    const std::vector<std::uint32_t> basis_states =
        batch_.code.shot_order.empty() ? std::vector<std::uint32_t>() : draw(rows);
    std::span<const std::uint32_t> unread = basis_states;
    const double* expectation = expectations_.data();
    for (const Trajectory& row : rows) {
      std::vector<double> values;
      for (const Masks& string : batch_.strings)
        values.push_back(string.anticommutes(row.course.error) ? -*expectation++ : *expectation++);
      const std::size_t drawn = std::min(unread.size(), row.course.shots.size());
      all_.finish(row.course.shots, row.course.position.memory, unread.first(drawn), std::move(values));
      unread = unread.subspan(drawn);
    }
  }

  const BatchCode& batch_;
  Ensemble& all_;
  const StateContext& context_;
  std::uint64_t memory_limit_;
  Navigator navigator_;
  std::unique_ptr<kernels::BatchKernel> kernel_;
  std::vector<Trajectory> plotted_;
  std::vector<Trajectory> waiting_;
  std::vector<Shots> departed_;
  std::vector<Script> scripts_;
  std::vector<Event> events_;
  std::vector<kernels::batches::Mask> origins_;
  std::vector<double> expectations_;
};

}  // namespace

void follow_in_batches(const BatchCode& batch, Ensemble& all, const StateContext& context,
                       std::uint64_t memory_limit) {
  BatchRunner(batch, all, context, memory_limit).run();
}

}  // namespace psifos::trajectory
