# find_package(Psifos) gives Psifos::psifos, which needs no other package. Each of its COMPONENTS gives Psifos::NAME.
cmake_policy(VERSION 3.16...3.25)

set(psifos_package_folder "${CMAKE_CURRENT_LIST_DIR}")

# A macro, so that the variables of the packages that a component finds reach the caller.
macro(psifos_load_component name)
  if(NOT TARGET Psifos::${name})
    include("${psifos_package_folder}/${name}-component.cmake" OPTIONAL)
  endif()
  set(Psifos_${name}_FOUND FALSE)
  if(TARGET Psifos::${name})
    set(Psifos_${name}_FOUND TRUE)
  endif()
endmacro()

foreach(psifos_component IN ITEMS psifos ${Psifos_FIND_COMPONENTS})
  set(psifos_missing "")
  psifos_load_component(${psifos_component})
  if(Psifos_${psifos_component}_FOUND OR NOT Psifos_FIND_REQUIRED_${psifos_component})
    continue()
  endif()
  set(Psifos_FOUND FALSE)
  if(psifos_missing)
    set(Psifos_NOT_FOUND_MESSAGE
        "The component ${psifos_component} needs ${psifos_missing}, which was not found. Set ${psifos_missing}_ROOT.")
  else()
    file(GLOB psifos_installed RELATIVE "${psifos_package_folder}" "${psifos_package_folder}/*-component.cmake")
    string(REPLACE "-component.cmake" "" psifos_installed "${psifos_installed}")
    string(REPLACE ";" ", " psifos_installed "${psifos_installed}")
    set(Psifos_NOT_FOUND_MESSAGE
        "This installation has no component ${psifos_component}. Its components are: ${psifos_installed}.")
  endif()
  break()
endforeach()
unset(psifos_installed)
unset(psifos_missing)
unset(psifos_package_folder)
