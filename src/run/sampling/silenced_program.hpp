#pragma once

#include <variant>

#include "kernels/module.hpp"
#include "kernels/shots/faults.hpp"
#include "kernels/shots/frames.hpp"
#include "kernels/shots/tableaus.hpp"

namespace psifos {

/// A copy of a compiled program in which no error strikes, and whose odds may be even: see SamplerRequest. It
/// spares compiling the circuit again without noise, so a compiler must keep even a certain error as noise.
class SilencedProgram {
 public:
  SilencedProgram(kernels::ShotProgram program, bool even_odds);

  /// It lives as long as this.
  kernels::ShotProgram program() const;

 private:
  using Copy = std::variant<kernels::FaultProgram, kernels::FrameProgram, kernels::TableauProgram>;

  Copy copy_;
};

}  // namespace psifos
