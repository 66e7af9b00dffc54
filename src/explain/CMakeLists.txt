platoon_library(explain
  SOURCES blockers.cc explain.cc explanation_output.cc forecast.cc jobs.cc jobs_output.cc moves.cc queues.cc queues_output.cc
          relaxations.cc remedies.cc scene_devices.cc subject.cc usage.cc usage_output.cc wording.cc
  PUBLIC absl::flat_hash_map platoon::sim
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json platoon::gang
          platoon::topology PkgConfig::RE2)
