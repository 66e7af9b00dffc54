pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)

platoon_live_test(agent SOURCES agent_test.cc fake_kubelet.cc PRIVATE PkgConfig::GRPC nlohmann_json::nlohmann_json)
add_dependencies(agent_test platoon platoon-agent)
