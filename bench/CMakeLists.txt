add_executable(bench_timed_run timed_run.cpp)
target_link_libraries(bench_timed_run PRIVATE psifos_request psifos_qasm)
add_dependencies(bench_timed_run psifos_modules)

add_executable(bench_timed_sampler timed_sampler.cpp)
target_link_libraries(bench_timed_sampler PRIVATE psifos_api psifos_base)
# It is carried to GPU nodes with its build folder.
set_target_properties(bench_timed_sampler PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
add_dependencies(bench_timed_sampler psifos_modules)

find_package(Threads REQUIRED)
add_executable(bench_timed_order timed_order.cpp)
target_link_libraries(bench_timed_order PRIVATE psifos_tensor_order Threads::Threads)

add_executable(bench_host_limits host_limits.cpp)
target_link_libraries(bench_host_limits PRIVATE psifos_machine)
target_compile_options(bench_host_limits PRIVATE -ffp-contract=fast)
add_dependencies(bench_host_limits psifos_modules)

add_executable(bench_device_limits device_limits.cpp)
target_link_libraries(bench_device_limits PRIVATE Kokkos::kokkos)

add_executable(bench_checkpoint checkpoint.cpp)
target_link_libraries(bench_checkpoint PRIVATE psifos_checkpoint psifos_plan)
add_dependencies(bench_checkpoint psifos_modules)
