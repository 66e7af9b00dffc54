platoon_library(volumes
  SOURCES binding.cc limits.cc restrictions.cc storage.cc zone.cc
  PUBLIC platoon::scheduler
  PRIVATE absl::flat_hash_map absl::hash fmt::fmt)
