#pragma once

/// Marks what both a kernel and the host's own code call, without Kokkos.
#ifdef __CUDACC__
#define PSIFOS_ON_ANY_SPACE __host__ __device__ __forceinline__
#else
#define PSIFOS_ON_ANY_SPACE inline __attribute__((always_inline))
#endif
