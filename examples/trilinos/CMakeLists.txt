cmake_minimum_required(VERSION 3.22)
project(PsifosTrilinosExample LANGUAGES CXX)

find_package(Psifos REQUIRED COMPONENTS teuchos)

add_executable(ising ising.cpp)
target_link_libraries(ising PRIVATE Psifos::teuchos)
