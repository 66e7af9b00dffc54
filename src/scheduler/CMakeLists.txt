platoon_library(scheduler
  SOURCES
    node_state.cc
    profile.cc
    wait_reason.cc
  PUBLIC platoon::model
  PRIVATE absl::btree absl::flat_hash_map fmt::fmt)
