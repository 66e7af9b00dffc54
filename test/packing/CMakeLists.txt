platoon_test(packing
  SOURCES fill_test.cc gpu_yield_test.cc strategies_test.cc
  PRIVATE absl::flat_hash_map nlohmann_json::nlohmann_json platoon::binpack platoon::config
          platoon::harness platoon::replay platoon::test_cluster)
add_dependencies(packing_test platoon)
