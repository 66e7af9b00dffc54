platoon_library(scheduler
  SOURCES
    cluster.cc
    compact.cc
    domain_tree.cc
    footprint.cc
    frontier.cc
    index.cc
    judge.cc
    node_state.cc
    profile.cc
    ranking.cc
    wait_reason.cc
  PUBLIC platoon::model
  PRIVATE absl::btree absl::flat_hash_map fmt::fmt)
