#pragma once

#include <cstdint>
#include <vector>

#include "engines/tensor/elements.hpp"
#include "engines/tensor/order/order.hpp"

namespace psifos::tensor {

/// What is done with the end of a wire. In a doubled network the first four project on a value.
enum class Reading : std::uint8_t {
  Zero,
  One,
  Chosen,  ///< Each of some strings gives it a value.
  Open,    ///< The result has both values.
  Pair,    ///< The result has both values on each side, as a density matrix does.
  X,
  Y,
  Z,
};

struct WireEnd {
  Wire wire = 0;
  Reading reading = Reading::Zero;
};

/// Amplitudes, or expectations if it is doubled. A doubled one traces out the wires without an end.
struct Question {
  bool doubled = false;
  std::size_t elements = 0;  ///< How many of the first take part.
  std::vector<WireEnd> ends = {};
  std::uint64_t strings = 1;  ///< The most that are chosen at once.
};

/// The contraction of its tensors, times 2 to the power `exponent`, answers a question.
struct Network {
  std::vector<SmallTensor> tensors;  ///< At least two.
  std::int64_t exponent = 0;
  /// The open indices are in the order of the ends. Those of the conjugate side come last.
  order::Hypergraph graph = {};
  std::vector<Wire> chosen_wires = {};  ///< For each of the graph's chosen indices.

  double bytes() const;
};

Network network_of(const Elements& elements, const Question& question);

}  // namespace psifos::tensor
