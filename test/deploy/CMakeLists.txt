find_package(OpenSSL REQUIRED)

platoon_live_test(deploy
  SOURCES agent_policy_test.cc chart_test.cc connection_test.cc failover_test.cc lagging_proxy.cc
          monitoring_test.cc permissions_test.cc ports_test.cc relay.cc release.cc scale_test.cc
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::HTTPLIB
          platoon::codec)
add_dependencies(deploy_test platoon)
if(PLATOON_AGENT)
  add_dependencies(deploy_test platoon-agent)
  target_sources(deploy_test PRIVATE image_test.cc)
endif()

# Apart, since it defines and removes the operators' kinds.
platoon_live_test(user_policy
  SOURCES user_policy_test.cc
  PRIVATE absl::strings platoon::codec)
