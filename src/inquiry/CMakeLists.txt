platoon_library(inquiry
  SOURCES cluster_mirror.cc scheduler_state.cc
  PUBLIC platoon::explain platoon::live
  PRIVATE fmt::fmt platoon::record)
