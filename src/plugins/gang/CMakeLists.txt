platoon_library(gang
  SOURCES dialects.cc formation.cc gang.cc owners.cc ranks.cc subgroups.cc
  PUBLIC platoon::scheduler
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
