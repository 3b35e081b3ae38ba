#include "engines/tensor/partial_sums.hpp"

#include <algorithm>
#include <utility>

#include "psifos/errors.hpp"

namespace psifos::tensor {
namespace {

void write_scaled(checkpoint::Writer& out, const Scaled& numbers) {
  out.real(static_cast<double>(numbers.exponent));
  out.array(numbers.values);
}

Scaled read_scaled(checkpoint::Reader& in) {
  const auto exponent = static_cast<std::int64_t>(std::clamp(in.real(), -0x1p53, 0x1p53));
  return {in.array<Complex>(), exponent};
}

void require_size(const Scaled& sum, std::size_t size) {
  if (!sum.values.empty() && sum.values.size() != size)
    throw InputError("the checkpoint is damaged: a sum of slices has the wrong length");
}

}  // namespace

void PartialSums::add_slice(Scaled slice) {
  require_size(sum_, slice.values.size());
  sum_.add(std::move(slice));
  ++slices_done_;
  advanced_ = true;
}

void PartialSums::finish_contraction(std::size_t size) {
  require_size(sum_, size);
  sum_.values.resize(size);
  finished_values_ += size;
  finished_.push_back(std::exchange(sum_, {}));
  slices_done_ = 0;
}

double PartialSums::bytes_to_save() const {
  return static_cast<double>((finished_values_ + finished_.size() + sum_.values.size()) * sizeof(Complex));
}

void PartialSums::save(checkpoint::Writer& out) {
  out.text(label_);
  out.number(finished_.size());
  for (const Scaled& each : finished_) write_scaled(out, each);
  out.number(slices_done_);
  write_scaled(out, sum_);
}

bool PartialSums::load(checkpoint::Reader& in) {
  if (in.text() != label_) return false;
  finished_.resize(in.count());
  for (Scaled& each : finished_) finished_values_ += (each = read_scaled(in)).values.size();
  slices_done_ = in.number();
  sum_ = read_scaled(in);
  return true;
}

}  // namespace psifos::tensor
