platoon_library(interpod
  SOURCES affinity.cc census.cc spread.cc spreading.cc
  PUBLIC absl::flat_hash_map platoon::scheduler
  PRIVATE absl::hash)
