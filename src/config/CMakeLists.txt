platoon_library(config
  SOURCES
    config.cc
    fields.cc
    profile_reader.cc
    registry.cc
  PUBLIC platoon::document platoon::scheduler
  PRIVATE absl::time fmt::fmt platoon::binpack platoon::codec platoon::gang platoon::noderules
          platoon::topology)
