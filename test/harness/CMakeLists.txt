platoon_library(harness
  SOURCES control_plane.cc live_cluster.cc process.cc unsteady_proxy.cc
  PUBLIC platoon::kubeclient platoon::test_data
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
