# Finds Teuchos, for Psifos's own build and again for a user of Psifos::teuchos. It is sought where an application has
# found it, and in Teuchos_ROOT, Trilinos_ROOT and CMAKE_PREFIX_PATH. Makes Psifos::teuchos_lists, for parameter lists
# alone, and Psifos::teuchos_all, with timers and MPI too; each is left out if a part of it is missing.
function(psifos_find_teuchos)
  find_path(PSIFOS_TEUCHOS_INCLUDE_DIR Teuchos_ParameterList.hpp PATH_SUFFIXES include include/trilinos trilinos
            HINTS ${Teuchos_INCLUDE_DIRS} ${Trilinos_INCLUDE_DIRS} ${Teuchos_ROOT} ${Trilinos_ROOT} ENV Teuchos_ROOT
                  ENV Trilinos_ROOT ${ARGN})
  set(headers "${PSIFOS_TEUCHOS_INCLUDE_DIR}")
  if(NOT headers OR TARGET Psifos::teuchos_lists)
    return()
  endif()
  string(REGEX REPLACE "/include(/[^/]*)?/?$" "" prefix "${headers}")

  set(version "")
  if(EXISTS "${headers}/Trilinos_version.h")
    file(STRINGS "${headers}/Trilinos_version.h" version REGEX "define TRILINOS_MAJOR_VERSION")
    string(REGEX MATCH "[0-9]+" version "${version}")
  endif()
  if(version GREATER_EQUAL 14)
    find_package(Teuchos QUIET CONFIG HINTS "${prefix}")
  endif()
  if(TARGET Teuchos::all_libs)
    set(lists TeuchosParameterList::all_libs)
    set(timers TeuchosComm::all_libs)
  else()
    # Older packages have no usable targets, and Debian's stops CMake unless Trilinos's Kokkos is installed too.
    foreach(part IN ITEMS comm parameterlist parser core)
      find_library(PSIFOS_TEUCHOS_${part} NAMES teuchos${part} trilinos_teuchos${part} HINTS "${prefix}"
                   PATH_SUFFIXES lib lib64)
      if(NOT PSIFOS_TEUCHOS_${part})
        return()
      endif()
    endforeach()
    set(lists ${PSIFOS_TEUCHOS_parameterlist} ${PSIFOS_TEUCHOS_parser} ${PSIFOS_TEUCHOS_core})
    set(timers ${PSIFOS_TEUCHOS_comm})
  endif()
  add_library(Psifos::teuchos_lists INTERFACE IMPORTED GLOBAL)
  set_target_properties(Psifos::teuchos_lists PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${headers}"
                                                         INTERFACE_LINK_LIBRARIES "${lists}")

  file(STRINGS "${headers}/Teuchos_config.h" has_mpi REGEX "^#define HAVE_MPI")
  if(has_mpi)
    find_package(MPI QUIET COMPONENTS CXX)
    if(NOT MPI_CXX_FOUND)
      return()
    endif()
    list(APPEND timers MPI::MPI_CXX)
  endif()
  add_library(Psifos::teuchos_all INTERFACE IMPORTED GLOBAL)
  set_target_properties(Psifos::teuchos_all PROPERTIES INTERFACE_LINK_LIBRARIES "${timers};Psifos::teuchos_lists")
endfunction()
