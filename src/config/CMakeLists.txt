platoon_library(config
  SOURCES config.cc fields.cc profile_reader.cc registry.cc upstream_plugins.cc
  PUBLIC platoon::document platoon::scheduler
  PRIVATE absl::time fmt::fmt platoon::binpack platoon::codec platoon::gang platoon::noderules
          platoon::interpod platoon::topology platoon::volumes)
