platoon_library(config
  SOURCES config.cc fields.cc health_reader.cc policy_reader.cc profile_reader.cc registry.cc
          upstream_plugins.cc
  PUBLIC platoon::document platoon::scheduler
  PRIVATE fmt::fmt platoon::binpack platoon::codec platoon::devices platoon::gang platoon::noderules
          platoon::health platoon::numa
          platoon::interpod platoon::preemption platoon::topology platoon::vendors platoon::volumes)
