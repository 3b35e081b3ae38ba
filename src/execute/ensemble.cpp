#include "execute/ensemble.hpp"

#include <algorithm>

#include "circuit/unrolling.hpp"
#include "execute/event_clock.hpp"
#include "result/saved_results.hpp"

namespace psifos {
namespace {

/// More stretches would share more, but shorten the shared path's passes.
constexpr std::size_t stretches = 24;
constexpr std::size_t shortest_stretch = 16;

}  // namespace

Ensemble::Ensemble(const Region& whole, const Request& wanted, const ExecutorSettings& limits,
                   bool may_truncate)
    : region(whole),
      request(wanted),
      settings(limits),
      code(flat::flatten(whole.dynamic)),
      ending_(whole.measurements),
      may_truncate_(may_truncate),
      rows_(wanted.shots, whole.num_bits),
      is_finished_(wanted.shots) {
  std::size_t size = 0;
  for (const flat::Instruction& instruction : code) {
    const auto* channel = std::get_if<Channel>(&instruction);
    channels.push_back(channel != nullptr ? &unravelings_.of(*channel) : nullptr);
    if (channel != nullptr) total_hazard += channels.back()->hazard();
    size += size_of(instruction);
    if (size_of(instruction) == 0) straight_from = channels.size();
  }
  if (whole.compact) size = unrolled_size(whole.dynamic).operations;
  stretch_size = std::max(size / stretches, shortest_stretch);
  if (wanted.observables == nullptr) return;
  means_.emplace(*wanted.observables);
  strings_.assign(wanted.observables->strings().begin(), wanted.observables->strings().end());
  strings_.emplace_back();
}

std::size_t Ensemble::size_of(const flat::Instruction& instruction) {
  if (const auto* run = std::get_if<flat::Gates>(&instruction)) return run->gates.size();
  if (const auto* run = std::get_if<PackedGates>(&instruction)) return run->num_gates();
  return std::holds_alternative<Channel>(instruction) ? 1 : 0;
}

void Ensemble::finish(State& state, std::span<const std::uint64_t> shots,
                      std::span<const std::uint64_t> memory) {
  if (ending_.qubits.empty() && !means_) state.flush();  // A rehearsal reads nothing, but counts every gate.
  ending_.draw(state, {request.random, shots, first_final_draw}, memory, request.first_shot, rows_);
  record(shots, means_ ? state.expectations(strings_) : std::vector<double>(), state.truncation_error(),
         may_truncate_ ? state.truncation() : Truncation());
  tick();
}

void Ensemble::finish(std::span<const std::uint64_t> shots, std::span<const std::uint64_t> memory,
                      std::span<const std::uint32_t> basis_states, std::vector<double> values) {
  for (std::size_t i = 0; i < shots.size(); ++i) {
    const auto row = rows_.row(shots[i] - request.first_shot);
    std::ranges::copy(memory, row.begin());
    if (!basis_states.empty()) ending_.write(basis_states[i], row);
  }
  record(shots, std::move(values), 0, {});
}

void Ensemble::record(std::span<const std::uint64_t> shots, std::vector<double> values,
                      double truncation_error, const Truncation& truncation) {
  if (means_) {
    const double norm = values.back();
    values.pop_back();
    for (double& value : values) value /= norm;
    values = request.observables->sum(values);
  }
  const std::scoped_lock lock(mutex_);
  if (means_) means_->add(values, shots.size());
  truncation_error_ = std::max(truncation_error_, truncation_error);
  if (may_truncate_) truncation_ = worse_of(truncation_, truncation);
  for (const std::uint64_t shot : shots) is_finished_[shot - request.first_shot] = true;
  ++paths_;
  finished_ += shots.size();
}

Execution Ensemble::take_results() {
  return {.shots = std::move(rows_),
          .probabilities = Distribution(),
          .truncation_error = truncation_error_,
          .branches = paths_,
          .replays = replays,
          .expectations = means_ ? means_->expectations() : std::vector<Expectation>(),
          .means = means_,
          .truncation = truncation_};
}

void Ensemble::tick() {
  if (std::this_thread::get_id() != caller_) return rethrow_if_stopped();
  try {
    settings.tick(static_cast<double>(finished_) / static_cast<double>(request.shots));
  } catch (...) {
    if (!stopped_) stop_ = std::current_exception();
    stopped_ = true;
    throw;
  }
}

double Ensemble::bytes_to_save() const {
  return static_cast<double>(finished_ * words_for(rows_.width()) * sizeof(std::uint64_t));
}

void Ensemble::save(checkpoint::Writer& out) {
  const std::scoped_lock lock(mutex_);
  write_finished_rows(out, rows_, is_finished_);
  if (means_) write_means(out, *means_);
  if (!may_truncate_) return;
  write_flag_and_truncations(out, truncation_error_ > 0, {truncation_});
  if (truncation_error_ > 0) out.real(truncation_error_);
}

bool Ensemble::load(checkpoint::Reader& in) {
  is_finished_ = read_finished_rows(in, rows_);
  if (means_) means_ = read_means(in, *request.observables);
  if (may_truncate_ && read_flag_and_truncations(in, {&truncation_})) truncation_error_ = in.real();
  finished_ = std::count(is_finished_.begin(), is_finished_.end(), true);
  return true;
}

}  // namespace psifos
