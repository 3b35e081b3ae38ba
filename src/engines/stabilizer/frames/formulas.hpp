#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "circuit/expression.hpp"
#include "circuit/record/circuit.hpp"

namespace psifos::stabilizer {

/// Expressions that the host evaluates in the middle of a block, once for each value that its shots give
/// their bits. Bit b of the memory is Variable b.
///
/// A record circuit has no instruction for that. So each formula has a variable of its own, a Store to which
/// asks for it. Before that Store is done, the value is put in variables that all formulas share.
struct Formulas {
  struct Formula {
    Expression expression;
    std::vector<Bit> reads;
    std::size_t bits = 0;  ///< Of its value that are wanted; 0 for its truth.
  };

  std::vector<Formula> list;
  std::vector<double> parameters;
  record::Variable first_value = 0;  ///< It follows the memory.
  record::Variable first_request = 0;

  bool is_request(record::Variable variable) const {
    return variable >= first_request && variable - first_request < list.size();
  }

  /// Each variable has as many words as `shots`, which marks those that ask. Throws InputError on a fault.
  void evaluate(record::Variable request, std::span<std::uint64_t> variables,
                std::span<const std::uint64_t> shots) const;
};

}  // namespace psifos::stabilizer
