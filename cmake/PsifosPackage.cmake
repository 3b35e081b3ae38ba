# What other projects get: Psifos::NAME, from find_package(Psifos) and from add_subdirectory alike.
include(CMakePackageConfigHelpers)

# For a library on top of Psifos::psifos, which holds the code behind these headers.
add_library(psifos_internal INTERFACE)
target_include_directories(psifos_internal INTERFACE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(psifos_internal INTERFACE psifos_common fmt::fmt)

# psifos_export(TARGET NAME [WITH target...] [NEEDS component...] [DEPENDS package...] [SETUP file])
#
# Makes Psifos::NAME and the package's component NAME. WITH names its private static libraries, NEEDS the other
# components that it links, and DEPENDS the packages that its users must find too, by default those found here. SETUP
# is CMake code that runs after they are found.
function(psifos_export target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "SETUP" "WITH;NEEDS;DEPENDS")
  add_library(Psifos::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} ${arg_WITH} EXPORT Psifos_${name} COMPONENT library DESTINATION lib)
  install(EXPORT Psifos_${name} NAMESPACE Psifos:: FILE ${name}-targets.cmake DESTINATION lib/cmake/Psifos
          COMPONENT library)

  set(code "")
  foreach(component IN LISTS arg_NEEDS)
    string(APPEND code "psifos_load_component(${component})\n"
                       "if(NOT Psifos_${component}_FOUND)\n  return()\nendif()\n")
  endforeach()
  foreach(package IN LISTS arg_DEPENDS)
    string(APPEND code "find_package(${package} QUIET HINTS [[${${package}_DIR}]])\n"
                       "if(NOT ${package}_FOUND)\n  set(psifos_missing ${package})\n  return()\nendif()\n")
  endforeach()
  if(arg_SETUP)
    file(READ "${arg_SETUP}" setup)
    string(APPEND code "${setup}\n")
  endif()
  string(APPEND code "include(\"\${CMAKE_CURRENT_LIST_DIR}/${name}-targets.cmake\")\n")
  set(loader "${PROJECT_BINARY_DIR}/package/${name}-component.cmake")
  file(WRITE "${loader}" "${code}")
  install(FILES "${loader}" DESTINATION lib/cmake/Psifos COMPONENT library)
endfunction()

# Links into a shared library every object of our static libraries that it reaches, used by it or not.
function(psifos_link_whole target)
  get_target_property(pending ${target} LINK_LIBRARIES)
  set(archives "")
  while(pending)
    list(POP_FRONT pending library)
    if(NOT library MATCHES "^psifos_" OR "$<TARGET_FILE:${library}>" IN_LIST archives)
      continue()
    endif()
    get_target_property(type ${library} TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      list(APPEND archives "$<TARGET_FILE:${library}>")
      get_target_property(more ${library} LINK_LIBRARIES)
      list(APPEND pending ${more})
    endif()
  endwhile()
  target_link_options(${target} PRIVATE LINKER:--whole-archive ${archives} LINKER:--no-whole-archive)
endfunction()

# The API only grows, so a release serves whoever asks for an earlier one.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/package/PsifosConfigVersion.cmake"
                                 COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_LIST_DIR}/package/PsifosConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/PsifosConfigVersion.cmake"
        DESTINATION lib/cmake/Psifos COMPONENT library)
