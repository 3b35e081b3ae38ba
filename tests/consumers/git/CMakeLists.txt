# An application that names Psifos by the URL of its repository.
cmake_minimum_required(VERSION 3.22)
project(Git CXX)

include(FetchContent)
FetchContent_Declare(Psifos GIT_REPOSITORY "${PSIFOS_URL}" GIT_TAG main)
FetchContent_MakeAvailable(Psifos)

add_executable(app library.cpp)
target_link_libraries(app PRIVATE Psifos::psifos)
