psifos_test(mps SOURCES lapack_test.cpp linalg_test.cpp mps_test.cpp spaces_test.cpp
            LINK psifos_mps psifos_dense psifos_execute psifos_test_modules)
add_dependencies(test_mps psifos_modules)

# Debian keeps each build of OpenBLAS in a folder of its own.
foreach(build IN ITEMS openblas-openmp openblas64-pthread)
  find_library(PSIFOS_TEST_${build} NAMES libopenblas.so.0 libopenblas64.so.0
               PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/${build}" NO_DEFAULT_PATH)
  if(PSIFOS_TEST_${build})
    add_test(NAME mps.On-${build} COMMAND test_mps --gtest_filter=Lapack.*:Linalg.*/host_double)
    set_tests_properties(mps.On-${build} PROPERTIES
      ENVIRONMENT "PSIFOS_LAPACK_LIBRARY=${PSIFOS_TEST_${build}};OMP_NUM_THREADS=4")
  endif()
endforeach()
