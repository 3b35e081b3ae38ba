#include "engines/near_clifford/faults/paths.hpp"

#include <cmath>
#include <utility>

namespace psifos::near_clifford::faults {

/// The one shot of an ActiveVector.
class PathFinder::Walk {
 public:
  Walk(const PathFinder& finder, BitsView signs, const Path& begun)
      : finder_(finder), row_(words_for(finder.model_.row_bits)), path_(begun) {
    xor_into_row(row_, signs);
  }

  double sign(std::uint64_t bit) const { return get_bit(row_, bit) ? -1 : 1; }

  void conjoin(const kernels::ActiveStep& step) {
    if (get_bit(row_, step.x) && get_bit(row_, step.z)) apply(step);
  }

  bool measure(const kernels::ActiveStep& step, double& zero, double& one) {
    const double chance = kernels::chance_of_one(zero, one, finder_.even_odds_);
    const bool is_open = chance > 0 && chance < 1;
    bool outcome = chance > 0.5;
    if (measured_ < path_.length) {
      if (is_open) outcome = ((path_.outcomes >> measured_) & 1) != 0;
    } else if (measured_ < Path::longest) {
      if (is_open) pass_over(step, !outcome, (finder_.even_odds_ ? 0.5 : std::min(zero, one) / (zero + one)));
      path_.outcomes |= std::uint64_t{outcome} << measured_;
      ++path_.length;
    } else if (is_open) {
      is_cut_short_ = true;
      return false;
    }
    const double factor = 1 / std::sqrt(outcome ? one : zero);
    zero = outcome ? 0 : factor;
    one = outcome ? factor : 0;
    if (outcome) apply(step);
    if (++measured_ == Path::longest) path_.reported = reported();
    return true;
  }

  std::vector<Path> finish() {
    if (!is_cut_short_) {
      path_.length = kernels::OutcomePath::complete;
      path_.reported = reported();
    }
    paths_.push_back(std::move(path_));
    return std::move(paths_);
  }

 private:
  void pass_over(const kernels::ActiveStep& step, bool outcome, double chance) {
    const bool is_last = &step == &finder_.steps_.steps.back();
    Path other{path_.outcomes | std::uint64_t{outcome} << measured_,
               is_last ? kernels::OutcomePath::complete : measured_ + 1, path_.chance * chance, reported()};
    if (outcome) xor_into(other.reported, finder_.model_.reported_of(finder_.model_.columns[step.column]));
    paths_.push_back(std::move(other));
    path_.chance *= 1 - chance;
  }

  void apply(const kernels::ActiveStep& step) { xor_into_row(row_, finder_.model_.columns[step.column]); }

  SparseBits reported() const {
    return sparse_bits_of(std::span(row_).first(finder_.model_.first_sign_word()));
  }

  const PathFinder& finder_;
  std::vector<std::uint64_t> row_;
  Path path_;
  std::vector<Path> paths_;
  std::uint32_t measured_ = 0;
  bool is_cut_short_ = false;
};

PathFinder::PathFinder(const Model& model, bool even_odds, Effort& effort)
    : model_(model),
      even_odds_(even_odds),
      effort_(effort),
      steps_(kernel_steps(model.steps)),
      operations_(nanoseconds_alone(model.steps) +
                  static_cast<double>(std::min<std::size_t>(model.steps.size(), Path::longest) *
                                      (100 + words_for(model.row_bits)))) {}

std::vector<Path> PathFinder::extend(BitsView signs, const Path& begun) {
  effort_.spend(operations_);
  if (vector_.empty()) {
    const std::size_t size = std::size_t{1} << peak_dimension(model_.steps);
    effort_.require_room_for(static_cast<double>(size * sizeof(vector_[0])), "the active state");
    vector_.resize(size);
  }
  Walk walk(*this, signs, begun);
  const kernels::ActiveStep* const first = steps_.steps.data();
  kernels::ActiveVector<double>(vector_.data(), 1)
      .run(first, first + steps_.steps.size(), steps_.terms.data(), walk);
  return walk.finish();
}

}  // namespace psifos::near_clifford::faults
