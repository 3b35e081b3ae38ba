#include "engines/near_clifford/faults/compile.hpp"

#include "psifos/errors.hpp"

namespace psifos::near_clifford {

std::unique_ptr<Sampler> compile_faults(const record::Circuit& /*circuit*/, const SamplerRequest& /*request*/) {
  throw LimitError("this build has no table of faults");
}

}  // namespace psifos::near_clifford
