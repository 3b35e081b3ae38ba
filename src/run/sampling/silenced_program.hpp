#pragma once

#include <optional>
#include <utility>
#include <variant>

#include "kernels/module.hpp"
#include "kernels/shots/frames.hpp"
#include "kernels/shots/tableaus.hpp"

namespace psifos {

/// A copy of a compiled program in which no error strikes. It spares compiling the circuit again without
/// noise.
class SilencedProgram {
 public:
  /// Unset for a kind of program from which the noise cannot be taken.
  static std::optional<SilencedProgram> of(kernels::ShotProgram program);

  /// It lives as long as this. Its odds are even: see SamplerRequest.
  kernels::ShotProgram program() const;

 private:
  using Copy = std::variant<kernels::FrameProgram, kernels::TableauProgram>;

  explicit SilencedProgram(Copy copy) : copy_(std::move(copy)) {}

  Copy copy_;
};

}  // namespace psifos
