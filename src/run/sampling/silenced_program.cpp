#include "run/sampling/silenced_program.hpp"

namespace psifos {
namespace {

kernels::FaultProgram silenced(kernels::FaultProgram program) {
  program.fewest_faults = 0;
  program.count_thresholds.clear();
  program.trial_runs.clear();
  // Their paths have the real odds.
  program.classes.clear();
  program.even_odds = true;
  return program;
}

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

SilencedProgram::SilencedProgram(kernels::ShotProgram program)
    : copy_(std::visit([](const auto* noisy) { return Copy(silenced(*noisy)); }, program)) {}

kernels::ShotProgram SilencedProgram::program() const {
  return std::visit([](const auto& copy) { return kernels::ShotProgram(&copy); }, copy_);
}

}  // namespace psifos
