#pragma once

#include <cstdint>
#include <vector>

#include "kernels/shots/active_state.hpp"

namespace psifos::near_clifford::faults {

/// An angle that a bit of the row reverses.
struct SignedAngle {
  double angle = 0;
  std::uint64_t sign = 0;
};

/// A kernels::ActiveStep whose angles are still open to change.
struct Step {
  using Kind = kernels::ActiveStep::Kind;

  kernels::ActiveStep shape;
  double fixed_angle = 0;
  std::vector<SignedAngle> angles = {};

  bool rotates() const { return shape.kind == Kind::Activate || shape.kind == Kind::Rotate; }
};

/// An Activate's Pauli is X on the coordinate that it adds.
Step step_for(Step::Kind kind, std::uint32_t dimension, std::uint32_t x, std::uint32_t z);

/// Adds the rotation to an earlier one about the same axis if it can move there, and otherwise appends it.
void add_rotation(std::vector<Step>& steps, Step rotation);

std::uint32_t peak_dimension(const std::vector<Step>& steps);

/// The time that one core takes over all the steps of a shot, in plain code or in the kernel's SIMD lanes.
double nanoseconds_alone(const std::vector<Step>& steps);
double nanoseconds_in_kernel(const std::vector<Step>& steps);

struct KernelSteps {
  std::vector<kernels::ActiveStep> steps;
  std::vector<kernels::AngleTerm> terms;
};

KernelSteps kernel_steps(const std::vector<Step>& steps);

}  // namespace psifos::near_clifford::faults
