# LAPACK is loaded on first use rather than linked: see lapack_library.cpp.
find_library(PSIFOS_LAPACK_LIBRARY NAMES openblas lapack DOC "The shared BLAS and LAPACK to try first")

psifos_library(linalg SOURCES algebra.cpp array.cpp contractor.cpp exact_basis.cpp lapack.cpp lapack_library.cpp
                              leading_basis.cpp sectors.cpp
               LINK psifos_circuit psifos_machine)
if(PSIFOS_LAPACK_LIBRARY)
  set_source_files_properties(lapack_library.cpp PROPERTIES COMPILE_DEFINITIONS
                                                            PSIFOS_LAPACK_LIBRARY="${PSIFOS_LAPACK_LIBRARY}")
endif()
