#pragma once

#include <string>

#include "engines/tensor/order/search.hpp"
#include "execute/state.hpp"

namespace psifos::tensor {

/// A short name for a graph.
std::string digest_of(const order::Hypergraph& graph);

/// Searches on the host's threads, unless this process has lately searched the same graph for the same goal.
/// So the rows of a sweep, and later jobs on one circuit, do not search again. The answer is the same either
/// way.
order::Found order_for(const order::Hypergraph& graph, const order::Goal& goal, const StateContext& context);

/// How many searches this process has made.
std::uint64_t searches_made();

}  // namespace psifos::tensor
