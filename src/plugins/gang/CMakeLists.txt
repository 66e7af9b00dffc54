platoon_library(gang
  SOURCES catalog.cc clique.cc dialects.cc foresight.cc gang.cc gang_facts.cc gang_tree.cc
          inference.cc late_members.cc leaders.cc linked_groups.cc membership.cc nesting.cc
          owners.cc ranks.cc runs.cc serving.cc subgroups.cc topology_marks.cc
  PUBLIC platoon::scheduler
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json)
