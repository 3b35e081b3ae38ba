#pragma once

#include <algorithm>
#include <cstddef>

#include "psifos/options.hpp"
#include "result/truncation.hpp"

namespace psifos {

/// How many runs the caps ask for. Their lists go together by position, and a single value holds for all.
inline std::size_t num_capped_runs(const Options& options) {
  return std::max({std::size_t{1}, options.max_bond.size(), options.cutoff.size(), options.max_terms.size()});
}

/// The caps of one of those runs.
inline Caps caps_of(const Options& options, std::size_t run = 0) {
  const auto value = [run](const auto& list) {
    return list.empty() ? 0 : list[std::min(run, list.size() - 1)];
  };
  return {value(options.max_bond), value(options.cutoff), value(options.max_terms)};
}

}  // namespace psifos
