# Finds Kokkos, and refuses one that does not match the requested build.

# PsifosCuda.cmake routes commands to nvcc itself: Kokkos's launcher neither pins the toolkit nor works with ccache.
set(Kokkos_LAUNCH_COMPILER OFF)
find_package(Kokkos QUIET)
if(NOT Kokkos_FOUND)
  psifos_report(FATAL_ERROR CAUSE "No Kokkos was found. ${Kokkos_NOT_FOUND_MESSAGE}"
    FIX "configure with -DKokkos_ROOT=<its installation>. On Debian, env/psifos sets up a Kokkos for the CPU.")
endif()

include(MendKokkos)

function(psifos_check_kokkos)
  list(JOIN Kokkos_DEVICES ", " spaces)
  set(found "Kokkos ${Kokkos_VERSION} in ${Kokkos_DIR}")
  set(replace "configure a fresh build folder with -DKokkos_ROOT=<a Kokkos")
  psifos_record("Kokkos" "${Kokkos_VERSION} (${Kokkos_DIR})")
  psifos_record("Kokkos spaces" "${spaces}")

  if(Kokkos_VERSION VERSION_LESS 3.4)
    psifos_report(FATAL_ERROR CAUSE "${found} is older than 3.4." FIX "${replace} of version 3.4 or later>.")
  endif()

  if(NOT PSIFOS_ENABLE_CUDA)
    if("CUDA" IN_LIST Kokkos_DEVICES)
      psifos_report(FATAL_ERROR
        CAUSE "${found} has CUDA, but PSIFOS_ENABLE_CUDA is OFF. A host module built on it would not load without a driver."
        FIX "add -DPSIFOS_ENABLE_CUDA=ON and -DPSIFOS_CUDA_ARCH, or ${replace} without CUDA>.")
    endif()
    return()
  endif()

  set(sm "${Kokkos_CUDA_ARCHITECTURES}")
  if(NOT sm AND Kokkos_ARCH MATCHES "(MAXWELL|PASCAL|VOLTA|TURING|AMPERE|ADA|HOPPER|BLACKWELL)([0-9]+)")
    set(sm "${CMAKE_MATCH_2}")
  endif()
  if(NOT "CUDA" IN_LIST Kokkos_DEVICES)
    psifos_report(FATAL_ERROR CAUSE "PSIFOS_ENABLE_CUDA is ON, but ${found} has no CUDA, only ${spaces}."
      FIX "${replace} built with Kokkos_ENABLE_CUDA for sm_${PSIFOS_CUDA_SM}>.")
  elseif(NOT sm)
    psifos_report(FATAL_ERROR CAUSE "${found} does not say which GPU it was built for (Kokkos_ARCH is '${Kokkos_ARCH}')."
      FIX "${replace} built with the Kokkos_ARCH option for sm_${PSIFOS_CUDA_SM}>.")
  elseif(NOT sm STREQUAL PSIFOS_CUDA_SM)
    psifos_report(FATAL_ERROR CAUSE "${found} was built for sm_${sm}, but PSIFOS_CUDA_ARCH asks for sm_${PSIFOS_CUDA_SM}."
      FIX "${replace} built for sm_${PSIFOS_CUDA_SM}>, or pass -DPSIFOS_CUDA_ARCH=${sm}.")
  elseif(Kokkos_VERSION VERSION_LESS 4.0.1)
    psifos_report(FATAL_ERROR CAUSE "${found} cannot pass C++20 to nvcc, which Kokkos 4.0.01 was the first to do."
      FIX "${replace} of version 4.0.01 or later>.")
  elseif("CUDA_RELOCATABLE_DEVICE_CODE" IN_LIST Kokkos_OPTIONS)
    psifos_report(FATAL_ERROR CAUSE "${found} uses relocatable device code, which Psifos does not support."
      FIX "${replace} built with Kokkos_ENABLE_CUDA_RELOCATABLE_DEVICE_CODE=OFF>.")
  elseif(Kokkos_COMPILE_LANGUAGE STREQUAL "CUDA")
    psifos_report(FATAL_ERROR CAUSE "${found} uses CMake's CUDA language, which Psifos does not support."
      FIX "${replace} built with Kokkos_ENABLE_COMPILE_AS_CMAKE_LANGUAGE=OFF> (in Spack: +wrapper ~cmake_lang).")
  elseif(NOT Kokkos_CXX_COMPILER_ID STREQUAL "NVIDIA")
    psifos_report(FATAL_ERROR
      CAUSE "${found} was built with ${Kokkos_CXX_COMPILER_ID}'s CUDA, which Psifos does not support."
      FIX "${replace} built with nvcc_wrapper>.")
  endif()

  get_target_property(type Kokkos::kokkoscore TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    psifos_report(WARNING
      CAUSE "${found} is a shared library. If the host module's Kokkos is shared too and has the same soname, the "
            "loader will confuse the two and the CUDA module will not load."
      FIX "build one of them with BUILD_SHARED_LIBS=OFF and CMAKE_POSITION_INDEPENDENT_CODE=ON.")
  endif()
endfunction()

# The command picks a module by its name, which promises no more of the CPU than the module's own flags ask for.
function(psifos_check_cpu_flags)
  set(kokkos_options "")
  if(TARGET Kokkos::kokkoscore)
    get_target_property(kokkos_options Kokkos::kokkoscore INTERFACE_COMPILE_OPTIONS)
  endif()
  string(REGEX MATCHALL "-m(arch=|cpu=|avx)[-+.a-z0-9]*" flags "${CMAKE_CXX_FLAGS} ${kokkos_options}")
  list(REMOVE_ITEM flags -march=x86-64 -march=armv8-a)
  if(flags)
    list(JOIN flags " " flags)
    psifos_record("CPU required" "${flags}")
    psifos_report(WARNING
      CAUSE "CMAKE_CXX_FLAGS or the Kokkos in ${Kokkos_DIR} asks for ${flags}. On an older CPU than that, this build "
            "will die of an illegal instruction."
      FIX "if some nodes are older, drop that flag, and use a Kokkos with no Kokkos_ARCH option for the CPU (in Spack: "
          "target=x86_64). The host modules choose AVX2 or AVX-512 at run time.")
  endif()
endfunction()

psifos_check_kokkos()
psifos_check_cpu_flags()
