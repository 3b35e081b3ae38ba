psifos_test(qsim SOURCES reading_test.cpp LINK psifos_formats)
