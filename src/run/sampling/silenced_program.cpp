#include "run/sampling/silenced_program.hpp"

namespace psifos {
namespace {

kernels::FrameProgram silenced(kernels::FrameProgram program) {
  for (kernels::FrameInstruction& instruction : program.instructions) {
    if (instruction.kind == kernels::FrameInstruction::Kind::Noise) instruction.count = 0;
  }
  return program;
}

kernels::TableauProgram silenced(kernels::TableauProgram program) {
  using kernels::tableau::Op;
  for (kernels::tableau::Instruction& instruction : program.code) {
    const Op op = instruction.op;
    if (op == Op::Measure || op == Op::Noise || op == Op::Herald) instruction.value = 0;
  }
  program.layout.even_odds = true;
  return program;
}

}  // namespace

std::optional<SilencedProgram> SilencedProgram::of(kernels::ShotProgram program) {
  if (const auto* frames = std::get_if<const kernels::FrameProgram*>(&program))
    return SilencedProgram(silenced(**frames));
  if (const auto* tableaus = std::get_if<const kernels::TableauProgram*>(&program))
    return SilencedProgram(silenced(**tableaus));
  return std::nullopt;
}

kernels::ShotProgram SilencedProgram::program() const {
  return std::visit([](const auto& copy) { return kernels::ShotProgram(&copy); }, copy_);
}

}  // namespace psifos
