#pragma once

#include <cmath>
#include <cstdint>

#include "engines/near_clifford/tableaus/framed_vector.hpp"
#include "engines/near_clifford/tableaus/outcomes.hpp"

namespace psifos::near_clifford {

/// What a host state would need for some operations, found by following its frame alone. It counts no further
/// than one past `tableaus::largest_dimension`.
class Forecast {
 public:
  explicit Forecast(std::uint32_t num_qubits, bool keeps_phase = false)
      : dry_(num_qubits, {}, tableaus::FramedVector::Kind::Dry, keeps_phase) {}

  /// Its angles must hold values.
  void apply(const Gate& gate) { dry_.apply(gate); }

  /// A measurement or a reset.
  void collapse(Qubit qubit) {
    dry_.project({{qubit, Axis::Z}}, false);
    dry_.forget_signs();
  }

  /// For what differs from shot to shot: an error, or a condition.
  void forget_signs() { dry_.forget_signs(); }

  std::uint32_t peak_dimension() const { return dry_.peak_dimension(); }
  std::uint32_t dimension() const { return dry_.frame().dimension; }

  /// There are at most 2 to this many outcomes of measuring the qubits now.
  double random_bits(std::span<const Qubit> qubits) const {
    return tableaus::Outcomes::random_bits(dry_, qubits);
  }

  /// See `seconds_per_operation`.
  double operations() const { return dry_.operations(); }
  double vector_operations() const { return dry_.vector_operations(); }

  /// At the peak, with room to draw shots.
  double bytes() const {
    return dry_.bytes() + (sizeof(tableaus::Amplitude) + tableaus::Outcomes::bytes_an_amplitude) *
                              std::exp2(peak_dimension());
  }

 private:
  tableaus::FramedVector dry_;
};

}  // namespace psifos::near_clifford
