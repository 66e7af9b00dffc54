platoon_library(gang
  SOURCES
    formation.cc
    gang.cc
    ranks.cc
  PUBLIC platoon::scheduler
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
