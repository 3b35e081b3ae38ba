# One source makes every module, and the library for a program that shares its own Kokkos with Psifos.

set(CMAKE_UNITY_BUILD OFF)

# psifos_compile_kernels(TARGET NAME [FLAG...]) makes an object library. A NAME that starts with cuda is for the GPU.
function(psifos_compile_kernels target name)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL module.cpp shots/faults.cpp shots/frames.cpp shots/tableaus.cpp
                                              paulis/table.cpp tensors/tensors.cpp tensors/contractions.cpp
                                              batches/batches.cpp)
  # Sealing takes one object.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${target} PRIVATE psifos_common Kokkos::kokkos)
  target_compile_definitions(${target} PRIVATE PSIFOS_MODULE_NAME="${name}"
    PSIFOS_COMPILER="${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}")
  if(name MATCHES "^cuda")
    target_compile_definitions(${target} PRIVATE PSIFOS_CUDA_SM=${PSIFOS_CUDA_SM})
  endif()
  # Strict ISO mode would keep GCC from fusing multiplications and additions. Sealing needs machine code.
  target_compile_options(${target} PRIVATE -ffp-contract=fast -fno-lto ${ARGN}
                                           $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT PSIFOS_ENABLE_CUDA)
    # GCC would move the products that instructions share out of their branches, and so unfuse them again.
    target_compile_options(${target} PRIVATE -fno-code-hoisting -fno-tree-sink)
  endif()
  # Variables stay visible, because a program must have only one of each that Kokkos's headers define.
  set_target_properties(${target} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# A module keeps its Kokkos private by exporting only its entry point.
function(psifos_module target name)
  psifos_compile_kernels(${target}_code ${name} ${ARGN})
  add_library(${target} MODULE $<TARGET_OBJECTS:${target}_code>)
  target_link_libraries(${target} PRIVATE Kokkos::kokkos)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  target_link_options(${target} PRIVATE "LINKER:--version-script=${exports}")
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME psifos-${name} LINK_DEPENDS "${exports}"
                                             LIBRARY_OUTPUT_DIRECTORY "${PSIFOS_MODULE_DIRECTORY}")
  # Otherwise CMake pads the search path with an empty entry, which the loader reads as the current folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(psifos_modules ${target})
  install(TARGETS ${target} LIBRARY DESTINATION "${PSIFOS_MODULE_DESTINATION}" COMPONENT modules)
endfunction()

# Adds an object library to psifos_kernels, under the entry point psifos_kernels_entry_SUFFIX. See seal.cmake.
function(psifos_link_sealed code suffix)
  set(sealed "${CMAKE_CURRENT_BINARY_DIR}/sealed_${suffix}.o")
  add_custom_command(OUTPUT "${sealed}" DEPENDS ${code} $<TARGET_OBJECTS:${code}> seal.cmake VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DOBJCOPY=${CMAKE_OBJCOPY}" "-DINPUT=$<TARGET_OBJECTS:${code}>"
            "-DOUTPUT=${sealed}" -DSUFFIX=${suffix} -P "${CMAKE_CURRENT_SOURCE_DIR}/seal.cmake")
  target_sources(psifos_kernels PRIVATE "${sealed}")
endfunction()

add_custom_target(psifos_modules)

add_library(psifos_kernels STATIC EXCLUDE_FROM_ALL linked.cpp)
target_link_libraries(psifos_kernels PRIVATE $<BUILD_INTERFACE:psifos_common> Kokkos::kokkos)

if(PSIFOS_ENABLE_CUDA)
  psifos_module(psifos_module_cuda cuda-sm${PSIFOS_CUDA_SM})
  psifos_verify_cuda_binary(psifos_module_cuda)
  psifos_compile_kernels(psifos_linked_cuda_code cuda-sm${PSIFOS_CUDA_SM} -DPSIFOS_LINKED)
  psifos_compile_kernels(psifos_linked_host_code host -DPSIFOS_LINKED)
  target_sources(psifos_kernels PRIVATE $<TARGET_OBJECTS:psifos_linked_cuda_code>)
  target_compile_definitions(psifos_kernels PRIVATE PSIFOS_LINKS_CUDA)
  psifos_link_sealed(psifos_linked_host_code host)
else()
  psifos_module(psifos_module_host host)
  psifos_link_sealed(psifos_module_host_code host)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    psifos_module(psifos_module_host_avx2 host-avx2 -mavx2 -mfma -mbmi -mbmi2)
    psifos_module(psifos_module_host_avx512 host-avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mbmi -mbmi2)
    psifos_link_sealed(psifos_module_host_avx2_code avx2)
    psifos_link_sealed(psifos_module_host_avx512_code avx512)
    target_compile_definitions(psifos_kernels PRIVATE PSIFOS_LINKS_AVX)
  endif()
endif()
