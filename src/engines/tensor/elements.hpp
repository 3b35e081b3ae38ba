#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engines/tensor/small_tensor.hpp"
#include "execute/region.hpp"

namespace psifos::tensor {

/// Where a qubit's state lies. SWAP only exchanges two qubits' wires.
using Wire = std::uint32_t;

/// Some fused gates, or a noise channel, as tensors. Its *ports* are its wires; a channel has them once more,
/// for the conjugate side. Of p ports, index i is the input of port i, index p + i is its output, and higher
/// ones join the tensors.
struct Element {
  std::vector<Wire> wires;
  bool is_channel = false;
  /// For each port, the index of its output. That is an input where a value only passes through, as it does a
  /// control, so the index then lies on many tensors.
  std::vector<Index> outputs = {};
  std::vector<SmallTensor> tensors = {};
  Index num_indices = 0;

  /// Whether it commutes with Z on `wires[place]`.
  bool is_diagonal(std::size_t place) const {
    return outputs[place] == place && (!is_channel || outputs[wires.size() + place] == wires.size() + place);
  }
};

/// All that a region does before its final measurements.
struct Elements {
  std::vector<Element> list;
  std::vector<Wire> wire_of;  ///< Each qubit's, at the end.
  Complex phase = 1;
  bool mixed = false;  ///< It has a channel or a reset.
};

std::optional<std::string> obstacle_to_elements(const Region& region);

/// An angle that makes a gate on one qubit diagonal, or undoes a coupling, changes only the entries. So the
/// rows of a sweep have networks of one shape.
Elements elements_of(const Region& region);

}  // namespace psifos::tensor
