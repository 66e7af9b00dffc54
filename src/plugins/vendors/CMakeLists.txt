platoon_library(vendors
  SOURCES clouds.cc gpu_vendors.cc hyper_nodes.cc
  PUBLIC platoon::scheduler
  PRIVATE PkgConfig::RE2)
