#pragma once

#include <cstdint>
#include <vector>

#include "execute/executor.hpp"
#include "plan/part.hpp"
#include "run/small_product.hpp"

namespace psifos {

/// Every combination of the outcomes of tables that set different bits. Throws LimitError, before any work,
/// if they are too many.
Distribution multiply_factors(std::vector<Distribution> factors, std::uint32_t num_bits, std::uint64_t memory,
                              const std::function<void()>& tick);

std::vector<ValueRange> ranges_of(const ObservableSet& observables);

/// That of a run, from each of its groups'.
Truncation truncation_of_all(std::span<const Truncation> groups, bool in_cones);

/// Joins the results of independent groups, which write different bits of the classical memory.
class Recombiner {
 public:
  explicit Recombiner(std::uint32_t num_bits) : num_bits_(num_bits) {}

  void add(std::size_t number, const plan::Part& part, Execution execution);

  /// The part of `add` that an exact run without observables needs.
  void add_outcomes(const plan::Part& part, ShotTable own_shots, Distribution probabilities);

  /// False for a part that is run for observables alone, whose errors carry its truncation.
  static bool adds_truncation(const plan::Part& part) {
    return !part.demand.observables || plan::wants_outcomes(part.demand) || part.demand.amplitudes ||
           part.demand.small_outputs;
  }

  /// By the groups' numbers. Their errors allow for truncation.
  std::span<const std::vector<Expectation>> expectations() const { return expectations_; }

  /// What the groups' tables of probabilities hold so far.
  std::uint64_t probability_bytes() const;

  double truncation_error() const { return truncation_error_; }

  /// Each group's, in the order that they were added in.
  std::span<const Truncation> truncations() const { return truncations_; }

  /// The whole job's. The groups that give outcomes are independent, even beside light cones that overlap.
  Truncation truncation(bool in_cones) const {
    return worse_of(truncation_of_all(truncations_, in_cones), of_outcomes_);
  }

  /// Whether an expectation was both sampled and truncated.
  bool has_truncated_samples() const { return has_truncated_samples_; }

  std::span<const SmallFactor> small_factors() const { return small_factors_; }
  ShotTable take_shots() { return std::move(shots_); }

  Distribution take_probabilities(std::uint64_t memory, const std::function<void()>& tick) {
    return multiply_factors(std::move(factors_), num_bits_, memory, tick);
  }

  /// The groups' tables of probabilities so far.
  std::span<const Distribution> factors() const { return factors_; }

 private:
  std::uint32_t num_bits_;
  ShotTable shots_;
  std::vector<Distribution> factors_;
  std::vector<std::vector<Expectation>> expectations_;
  std::vector<SmallFactor> small_factors_;
  double truncation_error_ = 0;
  std::vector<Truncation> truncations_;
  Truncation of_outcomes_;
  bool has_truncated_samples_ = false;
};

}  // namespace psifos
