#include "run/sampling/silenced_program.hpp"

namespace psifos {
namespace {

kernels::FaultProgram silenced(kernels::FaultProgram program, bool even_odds) {
  program.fewest_faults = 0;
  program.count_thresholds.clear();
  program.trial_runs.clear();
  // Their paths have the real odds.
  program.classes.clear();
  program.even_odds = even_odds;
  return program;
}

kernels::FrameProgram silenced(kernels::FrameProgram program, bool /*even_odds*/) {
  for (kernels::FrameInstruction& instruction : program.instructions) {
    if (instruction.kind == kernels::FrameInstruction::Kind::Noise) instruction.count = 0;
  }
  return program;
}

kernels::TableauProgram silenced(kernels::TableauProgram program, bool even_odds) {
  using kernels::tableau::Op;
  for (kernels::tableau::Instruction& instruction : program.code) {
    const Op op = instruction.op;
    if (op == Op::Measure || op == Op::Noise || op == Op::Herald) instruction.value = 0;
  }
  program.layout.even_odds = even_odds;
  return program;
}

}  // namespace

SilencedProgram::SilencedProgram(kernels::ShotProgram program, bool even_odds)
    : copy_(std::visit([&](const auto* noisy) { return Copy(silenced(*noisy, even_odds)); }, program)) {}

kernels::ShotProgram SilencedProgram::program() const {
  return std::visit([](const auto& copy) { return kernels::ShotProgram(&copy); }, copy_);
}

}  // namespace psifos
