cmake_minimum_required(VERSION 3.22)
project(PsifosEmbeddingExample LANGUAGES CXX)

if(NOT TARGET Psifos::kokkos)
  find_package(Psifos REQUIRED COMPONENTS kokkos)
endif()

add_executable(wave_packet wave_packet.cpp)
target_link_libraries(wave_packet PRIVATE Psifos::kokkos)
