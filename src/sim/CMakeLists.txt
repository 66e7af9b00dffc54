platoon_library(sim
  SOURCES api_defaults.cc json_output.cc limit_range.cc quota.cc recording.cc simulation.cc
          snapshot.cc snapshot_reader.cc stand_in_server.cc table_output.cc
          volume_controllers.cc workloads.cc
  PUBLIC platoon::codec platoon::scheduler
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json platoon::topology)
