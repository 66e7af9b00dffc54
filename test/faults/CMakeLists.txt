platoon_test(faults
  SOURCES faults_test.cc made_up_claims.cc made_up_cluster.cc
  PRIVATE platoon::live platoon::test_cluster spdlog::spdlog)
