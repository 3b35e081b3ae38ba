psifos_library(tensor_order
  SOURCES anneal.cpp bisection.cpp exact.cpp greedy.cpp merger.cpp order.cpp partition.cpp search.cpp slicing.cpp
          tree.cpp trials.cpp
  LINK psifos_checkpoint)
# Shards on different CPUs must find the same order.
target_compile_options(psifos_tensor_order PRIVATE -ffp-contract=off)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(psifos_tensor_order PRIVATE -mpopcnt)
endif()
