#pragma once

#include <memory>

#include "kernels/module.hpp"
#include "space_shots.hpp"

namespace psifos::kernels {

std::unique_ptr<ShotKernel> load_shots(const FaultProgram& program, const ShotResources& resources);
std::unique_ptr<ShotKernel> load_shots(const FrameProgram& program, const ShotResources& resources);
std::unique_ptr<ShotKernel> load_shots(const TableauProgram& program, const ShotResources& resources);

}  // namespace psifos::kernels
