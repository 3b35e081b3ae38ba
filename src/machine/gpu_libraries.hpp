#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "kernels/tensors.hpp"
#include "machine/machine.hpp"

/// Finding and loading cuBLAS and cuSOLVER. They are large, and only tensors on a GPU need them, so neither
/// the build nor any other job depends on them.
namespace psifos::machine {

/// Handles are pointers, enumerations are integers, and each returns a status that is 0 for success.
struct GpuRoutines {
  using Z = kernels::TensorEntry;
  using Long = std::int64_t;

  int (*create_blas)(void**) = nullptr;
  int (*set_blas_stream)(void*, void*) = nullptr;
  int (*zgemm)(void*, int, int, int, int, int, const Z*, const Z*, int, const Z*, int, const Z*, Z*,
               int) = nullptr;
  /// For entries of either precision.
  using BatchedProduct = int(void*, int, int, int, int, int, const void*, const void*, int, Long, const void*,
                             int, Long, const void*, void*, int, Long, int);
  BatchedProduct* cgemm_batched = nullptr;
  BatchedProduct* zgemm_batched = nullptr;
  int (*zherk)(void*, int, int, int, int, const double*, const Z*, int, const double*, Z*, int) = nullptr;

  int (*create_solver)(void**) = nullptr;
  int (*create_parameters)(void**) = nullptr;
  int (*set_solver_stream)(void*, void*) = nullptr;
  int (*zgeqrf_size)(void*, int, int, Z*, int, int*) = nullptr;
  int (*zgeqrf)(void*, int, int, Z*, int, Z*, Z*, int, int*) = nullptr;
  int (*zungqr_size)(void*, int, int, int, const Z*, int, const Z*, int*) = nullptr;
  int (*zungqr)(void*, int, int, int, Z*, int, const Z*, Z*, int, int*) = nullptr;
  int (*zgesvd_size)(void*, int, int, int*) = nullptr;
  int (*zgesvd)(void*, signed char, signed char, int, int, Z*, int, double*, Z*, int, Z*, int, Z*, int,
                double*, int*) = nullptr;
  int (*syev_batched_size)(void*, void*, int, int, Long, int, const void*, Long, int, const void*, int,
                           std::size_t*, std::size_t*, Long) = nullptr;
  int (*syev_batched)(void*, void*, int, int, Long, int, void*, Long, int, void*, int, void*, std::size_t,
                      void*, std::size_t, int*, Long) = nullptr;
};

struct GpuLibraries {
  std::string blas_path;
  std::string solver_path;
  GpuRoutines routines;
  std::optional<Problem> problem;  ///< Set if either is missing or too old. The rest is then of no use.
};

/// The first call loads them. It needs no card.
const GpuLibraries& gpu_libraries();

}  // namespace psifos::machine
