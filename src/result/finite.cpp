#include "result/finite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

#include "base/all_finite.hpp"
#include "psifos/errors.hpp"
#include "result/shard_record.hpp"

namespace psifos {
namespace {

[[noreturn]] void refuse_overflow(const std::string& what, std::size_t observable, double value) {
  throw InputError(fmt::format(
      "{} of observable {}, counting from 0, comes to {}, but must be a finite number; scale down its "
      "coefficients, or the factors of the inputs in the angles",
      what, observable, value));
}

void check_finite(std::span<const Expectation> expectations, std::span<const std::string> parameters) {
  for (std::size_t index = 0; index < expectations.size(); ++index) {
    const Expectation& each = expectations[index];
    if (!std::isfinite(each.value)) refuse_overflow("the expectation", index, each.value);
    if (!std::isfinite(each.error)) refuse_overflow("the error", index, each.error);
    const auto check_by_input = [&](std::span<const double> values, const char* what) {
      if (all_finite(values)) return;
      const auto found = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
      refuse_overflow(fmt::format("{} by '{}'", what, parameters[found - values.begin()]), index, *found);
    };
    check_by_input(each.gradient, "the derivative");
    check_by_input(each.gradient_errors, "the error of the derivative");
  }
}

void check_finite(const Outputs& outputs, std::span<const std::string> parameters) {
  check_finite(outputs.expectations, parameters);
  bool finite = std::isfinite(outputs.truncation_error) && std::isfinite(outputs.sampling_error.value_or(0));
  for (std::size_t index = 0; outputs.probabilities && index < outputs.probabilities->size(); ++index)
    finite = finite && std::isfinite(outputs.probabilities->weight(index));
  const SmallOutputs& chosen = outputs.small_outputs;
  const auto are_finite = [](const auto& values) {
    return std::ranges::all_of(values, [](auto value) { return std::isfinite(std::norm(value)); });
  };
  if (!are_finite(chosen.amplitudes) || !are_finite(chosen.entropies) ||
      !std::ranges::all_of(chosen.density_matrices, are_finite, &Matrix::entries))
    throw InputError("an amplitude, a density matrix or an entropy is not finite, so there is no result");
  if (!finite) throw InputError("a probability or its error is not a finite number, so there is no result");
}

}  // namespace

void require_finite(const Result& result) {
  for (const Row& row : result.rows) check_finite(row, result.parameters);
  if (!result.shard) return;
  for (const ShiftedRun& run : result.shard->shifted_runs) check_finite(run.found, result.parameters);
  for (const shard::GroupValues& group : result.shard->tally.groups)
    check_finite(group.computed, result.parameters);
}

}  // namespace psifos
