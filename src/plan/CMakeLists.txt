find_package(nlohmann_json REQUIRED)

psifos_library(plan
  SOURCES batch_layout.cpp batch_plan.cpp branch_counts.cpp calibrate.cpp calibration.cpp capped_cost.cpp commuting_blocks.cpp cone_cover.cpp
          fitting_caps.cpp hand_overs.cpp layout.cpp light_cone.cpp narrow_bits.cpp part.cpp place.cpp
          plan.cpp plan_report.cpp proposals.cpp prune.cpp remedies.cpp rough_cost.cpp rounding.cpp search.cpp
          row_work.cpp share_observables.cpp share_small_outputs.cpp spaces.cpp split.cpp stage.cpp trials.cpp
          upper_estimate.cpp
  LINK psifos_engines nlohmann_json::nlohmann_json)
