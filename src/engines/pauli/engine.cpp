#include "engines/pauli/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "circuit/nesting.hpp"
#include "engines/pauli/bits_as_qubits.hpp"
#include "engines/pauli/propagator.hpp"

namespace psifos::pauli {
namespace {

/// A region with its feedback as controlled gates, which propagation can take.
class WithoutFeedback {
 public:
  explicit WithoutFeedback(Region region) : region_(std::move(region)) {
    if (count_of<If>(region_.dynamic) == 0 || !(deferred_ = bits_as_qubits(region_))) return;
    region_.num_qubits = deferred_->num_qubits;
    region_.dynamic = deferred_->operations;
  }

  WithoutFeedback(const WithoutFeedback&) = delete;
  WithoutFeedback& operator=(const WithoutFeedback&) = delete;

  /// As it was, if the feedback has no such form.
  const Region& region() const { return region_; }

 private:
  Region region_;
  std::optional<Deferred> deferred_;
};

std::unique_ptr<Propagator> begin_propagation(const Region& region, const StateContext& context) {
  return std::make_unique<Propagator>(WithoutFeedback(region).region(), context);
}

/// Propagation goes backwards, so it leaves no state and no list of gates for another engine to go on from.
class PropagationTrial final : public Trial {
 public:
  PropagationTrial(const Region& region, const StateContext& context, double max_bytes)
      : Trial(region, max_bytes),
        propagator_(begin_propagation(region, context)),
        outlook_(propagator_->outlook()) {}

  bool finished() const override { return outlook_.steps_left == 0; }
  std::span<const Gate> gates_left() const override { return region_.gates; }
  double operations() const override { return operations_; }
  std::uint64_t bytes() const override {
    return sizeof(Propagator) + (propagator_ ? static_cast<std::uint64_t>(outlook_.bytes) : 0);
  }

  void release_memory() override {
    if (!finished()) propagator_.reset();
  }

  Estimate estimate(const Region& /*region*/, const Pricing& pricing) const override {
    Estimate estimate = price(outlook_.effort_left, outlook_.peak_bytes, outlook_.bytes, pricing);
    estimate.reason = fmt::format("{} Pauli string{} {}", outlook_.peak_size,
                                  outlook_.peak_size == 1 ? "" : "s", finished() ? "at the most" : "so far");
    return estimate;
  }

  /// Its work so far. What is unfinished can be had only once, so that its table goes with the run.
  std::shared_ptr<Propagator> take() { return finished() ? propagator_ : std::move(propagator_); }

 private:
  double all_steps() const override { return outlook_.all_steps; }

  void work(const Budget& budget) override {
    propagator_->advance(budget);
    operations_ = propagator_->operations();
    outlook_ = propagator_->outlook();
    milestones_.push_back({budget, outlook_.steps_left, static_cast<double>(bytes())});
  }

  std::shared_ptr<Propagator> propagator_;
  Outlook outlook_;
  double operations_ = 0;
};

Execution propagate(const RowRun& run) {
  const Region& region = run.region;
  std::shared_ptr<Propagator> propagator =
      region.trial != nullptr ? dynamic_cast<PropagationTrial&>(*region.trial).take() : nullptr;
  if (propagator) {
    propagator->move_to(run.context);
  } else {
    propagator = begin_propagation(region, run.context);
  }
  run.supervision.begin(static_cast<double>(region.gates.size() + region.dynamic_gates.size()), 0);
  const checkpoint::Attachment attachment(run.supervision.settings.checkpoint / "propagation", *propagator);
  Execution execution{.shots = {}, .probabilities = Distribution(), .expectations = propagator->finish()};
  execution.truncation = propagator->truncation();
  return execution;
}

class PauliEngine final : public Engine {
 public:
  std::string_view name() const override { return "pauli"; }

  Repertoire repertoire() const override {
    return {.outputs = {Output::Expectations},
            .noise_channels = true,
            .truncation = true,
            .caps = {Cap::Cutoff, Cap::MaxTerms}};
  }

  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::PauliSums; }

  std::optional<std::string> obstacle(const Region& region) const override {
    if (!region.demand.observables) return "it gives expectations alone, and no --observable is asked for";
    return obstacle_to_steps(WithoutFeedback(region).region());
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    if (region.trial == nullptr) return std::nullopt;
    return region.trial->estimate(region, pricing);
  }

  std::optional<Estimate> estimate_at_caps(const Region& region, const Pricing& pricing) const override {
    if (pricing.caps.max_terms == 0 || !region.demand.observables) return std::nullopt;
    const double size =
        std::min(static_cast<double>(pricing.caps.max_terms), std::pow(4.0, region.num_qubits));
    // The cap is applied between steps, each of which may first multiply the terms.
    constexpr double overshoot = 4;
    const double bytes = overshoot * size * static_cast<double>(kernels::bytes_for_term(region.num_qubits));
    const auto steps = static_cast<double>(region.gates.size() + region.dynamic.size() + region.num_qubits);
    const auto batches =
        static_cast<double>(batches_of(*region.demand.observables, region.num_qubits).size());
    Estimate estimate = price(effort_of_usual_step(size, bytes) * (steps * batches), bytes, 0, pricing);
    estimate.reason = fmt::format("at most {} Pauli strings", size);
    return estimate;
  }

  std::unique_ptr<Trial> begin_trial(const Region& region, const StateContext& context,
                                     double max_bytes) const override {
    return std::make_unique<PropagationTrial>(region, context, max_bytes);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    return row_by_row(region, context, propagate);
  }
};

}  // namespace

const Engine& engine() {
  static const PauliEngine instance;
  return instance;
}

}  // namespace psifos::pauli
