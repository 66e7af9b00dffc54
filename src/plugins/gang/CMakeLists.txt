platoon_library(gang
  SOURCES dialects.cc gang.cc leaders.cc owners.cc ranks.cc subgroups.cc topology_marks.cc
  PUBLIC platoon::scheduler
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
