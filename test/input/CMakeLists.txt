find_package(ZLIB REQUIRED)

platoon_test(input
  SOURCES budgets_test.cc builtin_workloads_test.cc claim_manifests_test.cc config_test.cc
          devices_test.cc files_test.cc kubernetes_rules_test.cc memory_test.cc queues_test.cc
          serving_workloads_test.cc simulation_test.cc training_workloads_test.cc volumes_test.cc
  PRIVATE fmt::fmt platoon::config platoon::sim platoon::test_cluster ZLIB::ZLIB)

platoon_test(formats SOURCES formats_test.cc PRIVATE platoon::codec platoon::kubeclient)
