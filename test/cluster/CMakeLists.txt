platoon_library(test_cluster
  SOURCES objects.cc world.cc
  PUBLIC platoon::scheduler platoon::test_data
  PRIVATE platoon::config platoon::sim)
