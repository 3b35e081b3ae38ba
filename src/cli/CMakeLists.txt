find_package(CLI11 REQUIRED)

add_executable(psifos
  calibrate.cpp
  circuit_command.cpp
  commands.cpp
  deck.cpp
  destination.cpp
  dispatch.cpp
  doctor.cpp
  doctor_checks.cpp
  doctor_circuits.cpp
  doctor_report.cpp
  explain.cpp
  forked_child.cpp
  interrupt.cpp
  main.cpp
  merge.cpp
  output.cpp
  progress.cpp
  reference.cpp
  run.cpp
  sample.cpp)
target_link_libraries(psifos PRIVATE psifos_options psifos_qasm psifos_request CLI11::CLI11)
# Parsing a few flags gains nothing from optimisation, and CLI11 makes it slow.
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/env/slurm" DESTINATION share/psifos USE_SOURCE_PERMISSIONS COMPONENT command)
install(TARGETS psifos DESTINATION bin COMPONENT command)
