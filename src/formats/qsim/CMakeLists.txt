psifos_library(qsim SOURCES gates.cpp parser.cpp LINK psifos_stim)
