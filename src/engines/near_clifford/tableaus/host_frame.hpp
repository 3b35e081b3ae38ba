#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "circuit/pauli.hpp"
#include "kernels/shots/tableau_frame.hpp"

namespace psifos::near_clifford::tableaus {

using kernels::tableau::no_coordinate;
using kernels::tableau::x_row;
using kernels::tableau::z_row;

/// No memory holds a vector on more coordinates.
constexpr std::uint32_t largest_dimension = 48;

/// A Pauli as a frame takes it.
struct PauliRows {
  std::vector<std::uint32_t> rows;
  unsigned power = 0;

  PauliRows() = default;
  explicit PauliRows(const PauliString& string) { multiply_by(string); }

  /// On the right.
  void multiply_by(const PauliString& string) {
    for (const PauliFactor& factor : string) {
      if (factor.axis != Axis::Z) rows.push_back(x_row(factor.qubit));
      if (factor.axis != Axis::X) rows.push_back(z_row(factor.qubit));
      if (factor.axis == Axis::Y) power = (power + 1) % 4;  // Y is i X Z.
    }
  }

  kernels::tableau::Pauli view() const {
    return {rows.data(), static_cast<std::uint32_t>(rows.size()), power};
  }
};

/// A frame that owns its rows. It starts as the identity.
class HostFrame : public kernels::tableau::Frame<0, false> {
 public:
  explicit HostFrame(std::uint32_t qubits)
      : Frame{{}, {}, qubits, words_of(qubits)},
        own_bits_(2 * width() * (std::size_t{hand()} + 1)),
        own_powers_(std::size_t{hand()} + 1) {
    point_to_own_rows();
    set_identity();
  }

  HostFrame(const HostFrame& other)
      : Frame(other), own_bits_(other.own_bits_), own_powers_(other.own_powers_) {
    point_to_own_rows();
  }

  HostFrame& operator=(const HostFrame&) = delete;

  static std::uint32_t words_of(std::uint32_t qubits) {
    return std::max<std::uint32_t>(static_cast<std::uint32_t>(words_for(qubits)), 1);
  }

  static double bytes(std::uint32_t qubits) { return (2.0 * qubits + 1) * (16.0 * words_of(qubits) + 2); }

  /// The work of multiplying two rows. See `seconds_per_operation`.
  static double row_operations(std::uint32_t qubits) { return 0.5 + 0.75 * words_of(qubits); }

  /// The same for `reflect`, which looks at every row and multiplies some, and for `activate`.
  static double reflect_operations(std::uint32_t qubits) { return qubits * (1 + row_operations(qubits) / 4); }
  static double activate_operations(std::uint32_t qubits) {
    return qubits * (4 + 4 * row_operations(qubits));
  }

 private:
  void point_to_own_rows() {
    bits.data = own_bits_.data();
    powers.data = own_powers_.data();
  }

  std::vector<std::uint64_t> own_bits_;
  std::vector<std::uint16_t> own_powers_;
};

/// The work of one pass over a vector, for each amplitude.
constexpr double amplitude_operations = 2;

}  // namespace psifos::near_clifford::tableaus
