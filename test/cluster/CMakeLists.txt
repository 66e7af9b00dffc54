platoon_library(test_cluster
  SOURCES objects.cc world.cc
  PUBLIC platoon::sim platoon::test_data
  PRIVATE platoon::config)

platoon_test(cluster SOURCES virtual_cluster_test.cc PRIVATE platoon::test_cluster)
