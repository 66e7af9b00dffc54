platoon_live_test(live
  SOURCES client_faults_test.cc client_test.cc devices_test.cc run_test.cc sharing_test.cc
          volumes_test.cc
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::HTTPLIB platoon::codec)
add_dependencies(live_test platoon)

add_subdirectory(differential)
if(PLATOON_AGENT)
  add_subdirectory(agent)
endif()
