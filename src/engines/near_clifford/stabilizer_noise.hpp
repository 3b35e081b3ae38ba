#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "circuit/circuit.hpp"

namespace psifos::near_clifford {

/// Rewrites a mixture of Clifford gates and resets so that each Kraus matrix is one of those. The matrices
/// that it came with may each be far from Clifford, and would raise the active dimension of every trajectory.
class StabilizerNoise {
 public:
  /// Null for Pauli noise, and for a channel that is no such mixture.
  const std::shared_ptr<const std::vector<Matrix>>& kraus_of(const Channel& channel);

  Block rewritten(std::span<const Operation> operations);

 private:
  std::unordered_map<const void*, std::shared_ptr<const std::vector<Matrix>>> known_;
};

}  // namespace psifos::near_clifford
