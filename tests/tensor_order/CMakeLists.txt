find_package(Threads REQUIRED)
psifos_test(tensor_order SOURCES parts_test.cpp search_test.cpp LINK psifos_tensor_order Threads::Threads)
