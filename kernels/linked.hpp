#pragma once

#include "kernels/module.hpp"

/// The modules in psifos_kernels, which run on the Kokkos of the program that links them.
namespace psifos::kernels {

/// For Kokkos's default host space, with the widest vectors that this CPU has.
Module& linked_host_module();

/// For Kokkos::Cuda; null in a build without it.
Module* linked_cuda_module();

}  // namespace psifos::kernels
