#pragma once

#include <memory>

#include "machine/solver.hpp"

namespace psifos::machine {

/// cuBLAS and cuSOLVER, on the stream of a GPU's tensors. Throws DeviceError if they cannot be loaded.
std::unique_ptr<Solver> make_gpu_solver(kernels::Tensors& tensors);

}  // namespace psifos::machine
