platoon_library(sim
  SOURCES api_server.cc controllers.cc device_gpus.cc gate_controller.cc json_output.cc
          node_agents.cc simulation.cc table_output.cc virtual_cluster.cc
  PUBLIC platoon::scheduler platoon::snapshot
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json platoon::devices platoon::topology)
