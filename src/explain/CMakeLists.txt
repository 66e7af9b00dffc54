platoon_library(explain
  SOURCES blockers.cc explain.cc explanation_output.cc forecast.cc moves.cc queues.cc queues_output.cc
          relaxations.cc remedies.cc scene_devices.cc subject.cc usage.cc usage_output.cc wording.cc
  PUBLIC platoon::sim
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json platoon::gang
          platoon::topology PkgConfig::RE2)
