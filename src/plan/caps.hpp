#pragma once

#include "psifos/options.hpp"
#include "result/truncation.hpp"

namespace psifos {

/// The caps of one run, whose options have at most one value for each.
inline Caps caps_of(const Options& options) {
  return {.max_bond = options.max_bond.empty() ? 0 : options.max_bond.back(),
          .cutoff = options.cutoff.empty() ? 0 : options.cutoff.back(),
          .max_terms = options.max_terms.empty() ? 0 : options.max_terms.back()};
}

}  // namespace psifos
