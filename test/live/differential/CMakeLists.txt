platoon_live_test(differential
  SOURCES claim_generator.cc claims_test.cc differential_test.cc generator.cc
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::HTTPLIB platoon::live platoon::test_cluster)
