#include "result/result.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "result/outcomes.hpp"

namespace psifos {

std::optional<std::uint64_t> num_shots(const Outputs& outputs) {
  if (outputs.counts) return static_cast<std::uint64_t>(outputs.counts->total());
  return outputs.shots ? std::optional<std::uint64_t>(outputs.shots->shots()) : std::nullopt;
}

std::optional<Distribution> counts_of(const Outputs& outputs) {
  return outputs.shots ? count(*outputs.shots) : outputs.counts;
}

void keep_worse_truncation(Outputs& all, const Outputs& one) {
  all.truncation_error = std::max(all.truncation_error, one.truncation_error);
  all.truncation = worse_of(all.truncation, one.truncation);
}

Row& Result::only_row() {
  return const_cast<Row&>(std::as_const(*this).only_row());
}

const Row& Result::only_row() const {
  if (is_sweep) throw std::logic_error("a sweep's result was taken for that of a plain run");
  return rows.front();
}

}  // namespace psifos
