#pragma once

/// The kernels in Psifos::kokkos, which run on the Kokkos of the program that links them. Not part of the
/// API.
namespace psifos::kernels {

class Module;

/// For Kokkos's default host space, with the widest vectors that this CPU has.
Module& linked_host_module();

/// For Kokkos::Cuda; null in a build without it.
Module* linked_cuda_module();

}  // namespace psifos::kernels
