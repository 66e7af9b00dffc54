platoon_library(noderules SOURCES image_locality.cc node_preferences.cc node_rules.cc 
  PUBLIC platoon::scheduler
  PRIVATE absl::flat_hash_map)
