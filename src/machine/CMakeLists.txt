find_package(nlohmann_json REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)

psifos_library(machine
  SOURCES card_memory.cpp cgroup.cpp child_process.cpp driver.cpp environment.cpp gpu.cpp gpu_libraries.cpp
          gpu_solver.cpp hardware.cpp host.cpp host_module.cpp load.cpp module_files.cpp node_json.cpp profiling.cpp room.cpp
          shared_library.cpp slurm.cpp start.cpp system_files.cpp topology.cpp)
target_include_directories(psifos_machine SYSTEM PRIVATE "${HWLOC_INCLUDE_DIR}")
target_link_libraries(psifos_machine PRIVATE psifos_json_document "${HWLOC_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS})
