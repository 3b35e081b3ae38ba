#include "engines/tensor/partial_sums.hpp"

#include <utility>

#include "engines/tensor/saved_version.hpp"

namespace psifos::tensor {

void PartialSums::add_slice(Scaled slice) {
  sum_.add(std::move(slice));
  advanced_ = true;
}

void PartialSums::try_again(std::string label) {
  if (label != second_try_) sum_ = {};
  second_try_ = std::move(label);
}

void PartialSums::finish_contraction(std::size_t size) {
  finished_.push_back(sum_.take(size));
  finished_values_ += size;
  second_try_.clear();
}

double PartialSums::bytes_to_save() const {
  return static_cast<double>((finished_values_ + sum_.size()) * (sizeof(Complex) + sizeof(std::int64_t)));
}

void PartialSums::save(checkpoint::Writer& out) {
  out.number(saved_version);
  out.text(label_);
  out.number(finished_.size());
  for (const Scaled& each : finished_) each.save(out);
  sum_.save(out);
  out.text(second_try_);
}

bool PartialSums::load(checkpoint::Reader& in) {
  read_saved_version(in);
  if (in.text() != label_) return false;
  finished_.resize(in.count());
  for (Scaled& each : finished_) finished_values_ += (each = Scaled::load(in)).values.size();
  sum_.load(in);
  second_try_ = in.text();
  return true;
}

}  // namespace psifos::tensor
