platoon_library(volumes
  SOURCES binding.cc limits.cc restrictions.cc storage.cc zone.cc
  PUBLIC platoon::scheduler
  PRIVATE fmt::fmt)
