#pragma once

#include "psifos/errors.hpp"

namespace psifos {

/// Work needs more than the memory that it was allowed, so a higher limit might let it go on.
class MemoryLimitError : public LimitError {
 public:
  using LimitError::LimitError;
};

}  // namespace psifos
