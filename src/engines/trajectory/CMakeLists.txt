psifos_library(trajectory SOURCES batch_code.cpp batch_runner.cpp course.cpp engine.cpp LINK psifos_dense_engine)
