platoon_library(inquiry
  SOURCES cluster_mirror.cc scheduler_state.cc
  PUBLIC platoon::explain platoon::live
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json platoon::record)
