find_package(Eigen3 REQUIRED NO_MODULE)

psifos_library(circuit
  SOURCES channels.cpp clifford.cpp expression.cpp footprint.cpp gate.cpp gate_table.cpp gate_traits.cpp kraus.cpp matrix_power.cpp
          noise.cpp observable_set.cpp formulas.cpp open_circuit.cpp operators.cpp packed_gates.cpp packer.cpp parameters.cpp
          pauli_rotation.cpp pauli_transfer.cpp prepare.cpp rotation_finder.cpp slopes.cpp tangents.cpp
          unrolling.cpp value.cpp)
target_link_libraries(psifos_circuit PRIVATE Eigen3::Eigen)
# Eigen only takes the odd fractional power here, and is slow to optimise.
set_source_files_properties(matrix_power.cpp PROPERTIES COMPILE_OPTIONS -O1)
psifos_library(builder SOURCES builder.cpp synthesis.cpp LINK psifos_circuit)
# These have very short names at file scope.
set_source_files_properties(clifford.cpp gate.cpp gate_table.cpp operators.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(record)
