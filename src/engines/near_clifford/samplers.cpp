#include "engines/near_clifford/samplers.hpp"

#include <array>
#include <string>
#include <utility>

#include "base/final_limit_error.hpp"
#include "base/memory_limit_error.hpp"
#include "circuit/record/census.hpp"
#include "engines/near_clifford/faults/compile.hpp"
#include "engines/near_clifford/tableaus/compile.hpp"

namespace psifos::near_clifford {

Pricing fixed_pricing() {
  constexpr SpaceRates core{.pass_seconds = 2e-6,
                            .amplitudes = 7e8,
                            .operations = 2.7e10,
                            .allocated_bytes = 4e9,
                            .copied_bytes = 2.5e9};
  return {.host = core, .space = core};
}

std::unique_ptr<Sampler> cheapest_sampler(const record::Circuit& circuit, SamplerRequest request) {
  // The likelier winner goes first, since its price lets the other give up early.
  constexpr double shots_to_repay_table = 256;
  std::array compilers{compile_faults, compile_tableaus};
  if (request.shots < shots_to_repay_table || record::census_of(circuit).conditional_operations > 0)
    std::swap(compilers[0], compilers[1]);

  std::unique_ptr<Sampler> cheapest;
  std::string reasons;
  bool lacked_memory = false;
  for (const auto compile : compilers) {
    std::string reason = "its shots would take longer than another way's";
    try {
      std::unique_ptr<Sampler> sampler = compile(circuit, request);
      const double seconds = sampler->estimate(request.shots, false, fixed_pricing()).seconds;
      if (seconds < request.seconds_to_beat) {
        cheapest = std::move(sampler);
        request.seconds_to_beat = seconds;
      }
    } catch (const FinalLimitError&) {
      throw;
    } catch (const MemoryLimitError& error) {
      reason = error.what();
      lacked_memory = true;
    } catch (const LimitError& error) {
      reason = error.what();
    }
    if (reasons != reason) reasons += (reasons.empty() ? "" : "; and ") + reason;
  }
  if (cheapest) return cheapest;
  if (lacked_memory) throw MemoryLimitError(reasons);
  throw LimitError(reasons);
}

}  // namespace psifos::near_clifford
