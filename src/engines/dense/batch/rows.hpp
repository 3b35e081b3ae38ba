#pragma once

#include <memory>
#include <optional>

#include "execute/batch_program.hpp"
#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"
#include "execute/state.hpp"

/// The dense engine's Engine::estimate_batch and Engine::prepare_batch.
namespace psifos::dense::batch {

std::optional<Estimate> estimate_rows(const Region& region, const BatchShape& shape, const Pricing& pricing);

std::unique_ptr<BatchProgram> prepare_rows(const Region& region, const BatchShape& shape,
                                           const StateContext& context);

}  // namespace psifos::dense::batch
