#pragma once

#include <vector>

#include "circuit/record/census.hpp"
#include "execute/sampler.hpp"
#include "kernels/shots/tableaus.hpp"

namespace psifos::near_clifford::tableaus {

struct Encoding {
  /// It lacks what the dry run finds: the largest dimension, the time, and the size of a block.
  kernels::TableauProgram program;
  std::vector<Qubit> numbers;  ///< The program's number for each qubit. It leaves out those that are idle.
  /// What a shot does on average, apart from passes over the whole frame or vector.
  double instructions = 0;
  double row_products = 0;
};

/// Throws LimitError if the program outgrows its tables or the request's memory.
Encoding encode(const record::Circuit& circuit, const record::Census& census, const SamplerRequest& request);

/// The memory of a program's tables.
double table_bytes(const kernels::TableauProgram& program);

}  // namespace psifos::near_clifford::tableaus
