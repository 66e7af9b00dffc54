platoon_live_test(live
  SOURCES accounts_test.cc answers_test.cc inquiry_test.cc other_server_test.cc unsteady_test.cc
          budgets_test.cc client_faults_test.cc client_test.cc devices_test.cc run_test.cc
          health_test.cc moves_test.cc operators_test.cc provisioning_test.cc
          reservation_test.cc sharing_test.cc volumes_test.cc
  PRIVATE absl::strings platoon::live
          fmt::fmt nlohmann_json::nlohmann_json PkgConfig::HTTPLIB platoon::snapshot)
add_dependencies(live_test platoon)

platoon_test(outputs SOURCES outputs_test.cc PRIVATE absl::flat_hash_map platoon::live)
platoon_test(statuses SOURCES statuses_test.cc
  PRIVATE absl::flat_hash_map fmt::fmt nlohmann_json::nlohmann_json platoon::live
          platoon::test_cluster spdlog::spdlog)

add_subdirectory(differential)
if(PLATOON_AGENT)
  add_subdirectory(agent)
endif()
