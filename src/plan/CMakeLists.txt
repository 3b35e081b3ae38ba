find_package(nlohmann_json REQUIRED)

psifos_library(plan
  SOURCES assembly.cpp calibrate.cpp calibration.cpp commuting_blocks.cpp cone_cover.cpp layout.cpp
          light_cone.cpp narrow_bits.cpp part.cpp placement.cpp plan.cpp plan_report.cpp prune.cpp report.cpp report_json.cpp
          search.cpp spaces.cpp split.cpp stage.cpp trial.cpp
  LINK psifos_circuit psifos_engines psifos_files psifos_machine nlohmann_json::nlohmann_json)
