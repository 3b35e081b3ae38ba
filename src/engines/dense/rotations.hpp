#pragma once

#include <vector>

#include "circuit/rotation_finder.hpp"
#include "engines/dense/basis.hpp"

namespace psifos::dense {

/// Pauli rotations that commute and flip the same wires. Together they turn each pair of amplitudes by an
/// angle that depends on a few parities of its index.
struct Rotation {
  /// The kernel's table has an entry for each value of so many parities.
  static constexpr std::size_t most_parities = 6;

  /// exp(-i angle P / 2), where P has these signs.
  struct Part {
    Mask signs = 0;
    double angle = 0;
  };

  Mask flips = 0;
  std::vector<Part> parts;
};

/// Rotations that wait for others to merge with.
class RotationQueue {
 public:
  void add(const PauliBits& axis, double angle);

  /// At least those of every rotation in it.
  Mask wires() const { return wires_; }

  bool empty() const { return waiting_.empty(); }
  bool full() const { return waiting_.size() > 32; }
  Rotation take_oldest();

 private:
  struct Waiting {
    Rotation rotation;
    Basis parities;
  };

  std::vector<Waiting> waiting_;
  Mask wires_ = 0;
};

}  // namespace psifos::dense
