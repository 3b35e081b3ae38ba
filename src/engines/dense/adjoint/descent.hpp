#pragma once

#include <memory>
#include <vector>

#include "checkpoint/resumable_work.hpp"
#include "engines/dense/adjoint/rounds.hpp"
#include "engines/dense/dense.hpp"
#include "engines/engine.hpp"
#include "result/expectation.hpp"

namespace psifos::adjoint {

/// The adjoint method on a region's observables in turn, as numbered steps that a checkpoint can stop among.
class Descent final : public checkpoint::ResumableWork {
 public:
  /// The arguments must outlive it.
  Descent(const Region& region, const TangentsOf& tangents_of, std::size_t num_parameters,
          const StateContext& context);

  std::vector<Expectation> finish();

  bool can_save() const override;
  bool has_advanced() const override;
  double bytes_to_save() const override { return state_ ? static_cast<double>(state_->bytes()) : 0; }
  void save(checkpoint::Writer& out) override;
  bool load(checkpoint::Reader& in) override;

  void expect_saving() { saving_ = true; }

 private:
  /// After these, each round has two: its gates, and its query.
  enum Step : std::size_t { Forward, Attach, Overlap, FirstRound };

  void descend(const Observable& varying);
  void take_step(const Observable& varying, int exponent, Expectation& expectation);
  Saveable* saveable() const { return state_ ? state_->saveable() : nullptr; }
  std::size_t num_steps() const { return FirstRound + 2 * rounds_.size(); }
  Expectation blank() const { return {.gradient = std::vector<double>(num_parameters_)}; }
  std::string outline() const;

  const Region& region_;
  const TangentsOf& tangents_of_;
  const StateContext& context_;
  std::size_t num_parameters_;
  std::vector<Round> rounds_;
  std::vector<Expectation> finished_;
  bool saving_ = false;
  bool advanced_ = false;

  std::unique_ptr<dense::StateVector> state_;  ///< For the observable in hand, like the next three.
  std::size_t next_step_ = Forward;
  bool image_is_scaled_ = false;  ///< The first release's checkpoints hold no scaled image.
  Expectation partial_;
};

}  // namespace psifos::adjoint
