# Gives a CUDA build its host modules. Anything linked to a CUDA Kokkos needs the driver even to load, whatever other
# spaces it has, so they come from a second Kokkos. One CMake run holds one Kokkos: hence the nested build.

set(PSIFOS_HOST_KOKKOS_ROOT "" CACHE PATH "A Kokkos without CUDA, for the host modules of a CUDA build")

if(NOT PSIFOS_HOST_KOKKOS_ROOT)
  psifos_record("host modules" "not built")
  psifos_report(WARNING CAUSE "This build has no host module, and the command cannot run without one."
    FIX "configure with -DPSIFOS_HOST_KOKKOS_ROOT=<a Kokkos without CUDA>, or install a CPU build into the same prefix.")
  return()
endif()

# The nested build is configured only when it is built, and would take any other Kokkos if this one were missing.
set(package_folders lib/cmake/Kokkos lib64/cmake/Kokkos "lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake/Kokkos")
find_path(host_kokkos KokkosConfig.cmake PATHS "${PSIFOS_HOST_KOKKOS_ROOT}" PATH_SUFFIXES ${package_folders}
          NO_DEFAULT_PATH NO_CACHE)
set(fix "set it to the installation of a Kokkos with OpenMP and without CUDA.")
if(NOT host_kokkos)
  psifos_report(FATAL_ERROR
    CAUSE "PSIFOS_HOST_KOKKOS_ROOT is ${PSIFOS_HOST_KOKKOS_ROOT}, which holds no KokkosConfig.cmake." FIX "${fix}")
endif()
file(GLOB package_files "${host_kokkos}/KokkosConfig*.cmake")
foreach(package_file IN LISTS package_files)
  file(STRINGS "${package_file}" has_cuda REGEX "^ *(set|SET)\\(Kokkos_DEVICES .*CUDA")
  if(has_cuda)
    psifos_report(FATAL_ERROR FIX "${fix}"
      CAUSE "PSIFOS_HOST_KOKKOS_ROOT is ${PSIFOS_HOST_KOKKOS_ROOT}, whose Kokkos has CUDA and so needs a driver to load.")
  endif()
endforeach()

include(ExternalProject)
set(host_build "${PROJECT_BINARY_DIR}/host-modules")
ExternalProject_Add(psifos_host_modules
  SOURCE_DIR "${PROJECT_SOURCE_DIR}"
  BINARY_DIR "${host_build}"
  PREFIX "${host_build}-steps"
  # CXXFLAGS may hold flags for nvcc.
  CMAKE_ARGS -DPSIFOS_MODULE_ONLY=ON -DCMAKE_CXX_FLAGS=
             "-DKokkos_DIR=${host_kokkos}"
             "-DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}"
             "-DCMAKE_CXX_COMPILER=${PSIFOS_HOST_COMPILER}"
             "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
             "-DPSIFOS_MODULE_DIRECTORY=${PSIFOS_MODULE_DIRECTORY}"
             "-DPSIFOS_MODULE_DESTINATION=${PSIFOS_MODULE_DESTINATION}"
  BUILD_COMMAND "${CMAKE_COMMAND}" --build . --target psifos_modules
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
if(TARGET psifos_modules)
  add_dependencies(psifos_modules psifos_host_modules)
endif()
install(SCRIPT "${host_build}/cmake_install.cmake" COMPONENT modules)
psifos_record("host modules" "from the Kokkos in ${PSIFOS_HOST_KOKKOS_ROOT}")
