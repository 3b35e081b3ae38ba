# A module built on other headers would crash the command, and only interface_version tells the two apart.
# So the headers may not change without it.
set(recorded "6 abd8e74d4319548f0a58f8874bb35282")

file(GLOB_RECURSE headers "${ROOT}/kernels/include/kernels/*.hpp")
set(code "")
foreach(header IN LISTS headers)
  file(READ "${header}" text)
  string(REGEX REPLACE "//[^\n]*|[ \n]" "" text "${text}")
  string(APPEND code "${text}")
endforeach()
string(REGEX MATCH "interface_version=([0-9]+)" match "${code}")
string(MD5 digest "${code}")

if(NOT recorded STREQUAL "${CMAKE_MATCH_1} ${digest}")
  message(FATAL_ERROR "kernels/include is now \"${CMAKE_MATCH_1} ${digest}\", not \"${recorded}\". Raise interface_version "
                      "in module.hpp if you have not, and record the new pair in ${CMAKE_CURRENT_LIST_FILE}.")
endif()
