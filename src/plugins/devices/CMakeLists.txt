platoon_library(devices
  SOURCES allocator.cc claims.cc device_needs.cc dynamic_resources.cc inventory.cc
  PUBLIC platoon::cel platoon::scheduler
  PRIVATE fmt::fmt platoon::topology)
