platoon_library(sim
  SOURCES device_gpus.cc json_output.cc simulation.cc stand_in_server.cc table_output.cc
          volume_controllers.cc
  PUBLIC platoon::scheduler platoon::snapshot
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json platoon::devices platoon::topology)
