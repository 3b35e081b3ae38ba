# LAPACK is loaded on first use rather than linked: see lapack.cpp.
find_library(PSIFOS_LAPACK_LIBRARY NAMES openblas lapack DOC "The shared BLAS and LAPACK to try first")

psifos_library(mps
  SOURCES array.cpp chain.cpp engine.cpp expectations.cpp fusion.cpp lapack.cpp meter.cpp order.cpp readout.cpp router.cpp
          saving.cpp split.cpp state.cpp
  LINK psifos_checkpoint_format psifos_circuit psifos_machine ${CMAKE_DL_LIBS})
if(PSIFOS_LAPACK_LIBRARY)
  set_source_files_properties(lapack.cpp PROPERTIES COMPILE_DEFINITIONS
                                                    PSIFOS_LAPACK_LIBRARY="${PSIFOS_LAPACK_LIBRARY}")
endif()
