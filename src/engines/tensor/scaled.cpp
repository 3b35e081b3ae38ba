#include "engines/tensor/scaled.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "psifos/errors.hpp"

namespace psifos::tensor {
namespace {

Complex times_power_of_two(Complex value, std::int64_t power) {
  const int bounded = static_cast<int>(std::clamp<std::int64_t>(power, -4096, 4096));
  return {std::ldexp(value.real(), bounded), std::ldexp(value.imag(), bounded)};
}

bool all_zero(std::span<const Complex> values) {
  return std::ranges::all_of(values, [](Complex value) { return value == 0.0; });
}

void require_alike(bool holds) {
  if (!holds) throw InputError("the checkpoint is damaged: a sum of slices has the wrong length");
}

}  // namespace

Complex Scaled::at(std::size_t place) const {
  return times_power_of_two(values[place], exponents[place / (values.size() / exponents.size())]);
}

bool Scaled::has_string_below(double size) const {
  for (std::size_t string = 0; string < exponents.size(); ++string) {
    const std::size_t each = values.size() / exponents.size();
    const auto is_below = [&](Complex value) {
      return std::abs(times_power_of_two(value, exponents[string])) < size;
    };
    if (std::ranges::all_of(std::span(values).subspan(string * each, each), is_below)) return true;
  }
  return false;
}

void Scaled::save(checkpoint::Writer& out) const {
  out.array(values);
  out.array(exponents);
}

Scaled Scaled::load(checkpoint::Reader& in) {
  constexpr std::int64_t farthest = std::int64_t{1} << 53;
  Scaled found{in.array<Complex>(), in.array<std::int64_t>()};
  const std::size_t strings = found.exponents.size();
  in.require(found.values.empty() ? strings == 0 : strings > 0 && found.values.size() % strings == 0,
             "a sum of slices has the wrong number of exponents");
  for (std::int64_t& exponent : found.exponents) exponent = std::clamp(exponent, -farthest, farthest);
  return found;
}

void SliceSum::add(Scaled slice) {
  ++slices_;
  if (sum_.values.empty()) {
    sum_ = std::move(slice);
    return;
  }
  require_alike(size() == slice.values.size() && sum_.exponents.size() == slice.exponents.size());
  const std::size_t each = size() / sum_.exponents.size();
  for (std::size_t string = 0; string < sum_.exponents.size(); ++string) {
    const std::span own = std::span(sum_.values).subspan(string * each, each);
    const std::span other = std::span(slice.values).subspan(string * each, each);
    // The exponent of zeros means nothing.
    if (all_zero(other)) continue;
    if (slice.exponents[string] > sum_.exponents[string] || all_zero(own)) {
      std::swap_ranges(own.begin(), own.end(), other.begin());
      std::swap(sum_.exponents[string], slice.exponents[string]);
    }
    for (std::size_t place = 0; place < each; ++place)
      own[place] += times_power_of_two(other[place], slice.exponents[string] - sum_.exponents[string]);
  }
}

Scaled SliceSum::take(std::size_t size) {
  if (sum_.values.empty()) sum_ = {std::vector<Complex>(size), {0}};
  require_alike(sum_.values.size() == size);
  slices_ = 0;
  return std::exchange(sum_, {});
}

void SliceSum::save(checkpoint::Writer& out) const {
  out.number(slices_);
  sum_.save(out);
}

void SliceSum::load(checkpoint::Reader& in) {
  slices_ = in.number();
  sum_ = Scaled::load(in);
}

}  // namespace psifos::tensor
