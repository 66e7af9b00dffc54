platoon_library(gang
  SOURCES catalog.cc clique.cc dialects.cc gang.cc inference.cc late_members.cc leaders.cc
          linked_groups.cc
          membership.cc owners.cc ranks.cc runs.cc serving.cc subgroups.cc topology_marks.cc
  PUBLIC platoon::scheduler
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json)
