platoon_test(lab SOURCES lab_test.cc
  PRIVATE fmt::fmt platoon::explain platoon::record platoon::test_cluster)

platoon_live_test(lab_live SOURCES lab_live_test.cc
  PRIVATE nlohmann_json::nlohmann_json platoon::sim)
add_dependencies(lab_live_test platoon)
