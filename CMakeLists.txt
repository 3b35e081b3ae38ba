cmake_minimum_required(VERSION 3.22)
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/cmake")

option(PSIFOS_ENABLE_CUDA "Build the kernels for the GPU named by PSIFOS_CUDA_ARCH" OFF)
option(PSIFOS_MODULE_ONLY "Build only the kernel modules, which need nothing but Kokkos" OFF)

include(PsifosReport)
if(PSIFOS_ENABLE_CUDA)
  # Before project(), whose test of an nvcc_wrapper would fail first and name no cause.
  include(PsifosCudaArchitecture)
  include(PsifosNvcc)
  psifos_check_wrapper_as_compiler()
endif()

project(Psifos VERSION 0.1.0 LANGUAGES CXX)

option(PSIFOS_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PSIFOS_BUILD_BENCHMARKS "Build the benchmark drivers" OFF)
option(PSIFOS_ENABLE_EMBEDDING "Build Psifos::kokkos, for applications that have their own Kokkos" ON)
set(PSIFOS_ENABLE_TEUCHOS AUTO CACHE STRING "Build Psifos::teuchos and the reader for --params: ON, OFF or AUTO")

include(PsifosTargets)
include(PsifosKokkos)
if(PSIFOS_ENABLE_CUDA)
  include(PsifosCuda)
endif()

add_subdirectory(kernels)

if(NOT PSIFOS_MODULE_ONLY)
  find_package(fmt REQUIRED)
  find_package(Threads REQUIRED)
  find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
  include_directories(SYSTEM "${RANDOM123_INCLUDE_DIR}")
  include(PsifosPackage)
  add_subdirectory(src)
  if(PSIFOS_ENABLE_CUDA)
    include(PsifosHostModules)
  endif()
  if(PSIFOS_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
  if(PSIFOS_BUILD_BENCHMARKS)
    add_subdirectory(bench)
  endif()
endif()

psifos_summarize()
