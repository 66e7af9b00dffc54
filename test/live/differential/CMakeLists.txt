platoon_live_test(differential
  SOURCES claim_generator.cc claims_test.cc differential_test.cc fields_test.cc generator.cc
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::HTTPLIB platoon::api platoon::live
          platoon::test_cluster)
add_dependencies(differential_test platoon)
