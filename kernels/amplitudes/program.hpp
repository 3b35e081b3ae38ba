#pragma once

#include <algorithm>
#include <type_traits>

#include "../portability.hpp"
#include "group.hpp"
#include "kernels/amplitudes/pass.hpp"

// The part of a pass that all threads read alike, in two forms.

namespace psifos::kernels {

/// In the space's memory.
template <class ExecSpace, class Real>
struct SentProgram {
  static constexpr bool with_rare = true;

  SpaceView<ExecSpace, const PassStage> stages;
  SpaceView<ExecSpace, const Instruction> instructions;
  SpaceView<ExecSpace, const Real> coefficients;
};

/// Inside the kernel's functor, which Kokkos puts in a GPU's constant memory. That has a cache of its own, so
/// decoding does not queue behind the amplitudes.
template <class Real>
struct CarriedProgram {
  /// Two floats in a lane make twice the code. With these too, nvcc would not inline the kernel, and so not
  /// know where its functor lies.
  static constexpr bool with_rare = std::is_same_v<Real, double>;

  PassStage stages[24];
  Instruction instructions[256];
  alignas(16) Real coefficients[768];

  static bool can_hold(const Pass& pass) {
    return (with_rare || std::none_of(pass.instructions.begin(), pass.instructions.end(), is_rare)) &&
           pass.stages.size() <= std::extent_v<decltype(stages)> &&
           pass.instructions.size() <= std::extent_v<decltype(instructions)> &&
           pass.coefficients.size() <= std::extent_v<decltype(coefficients)>;
  }

  static CarriedProgram of(const Pass& pass) {
    CarriedProgram program{};
    std::copy(pass.stages.begin(), pass.stages.end(), program.stages);
    std::copy(pass.instructions.begin(), pass.instructions.end(), program.instructions);
    std::copy(pass.coefficients.begin(), pass.coefficients.end(), program.coefficients);
    return program;
  }
};

template <class T, std::size_t Size>
KOKKOS_FORCEINLINE_FUNCTION const T* first_of(const T (&array)[Size]) {
  return array;
}

template <class View>
KOKKOS_FORCEINLINE_FUNCTION auto first_of(const View& view) -> decltype(view.data()) {
  return view.data();
}

}  // namespace psifos::kernels
