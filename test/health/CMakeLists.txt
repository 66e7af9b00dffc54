platoon_test(health
  SOURCES history_test.cc kubelet.cc maintenance_test.cc numa_test.cc recovery_test.cc
          signals_test.cc spot_test.cc
  PRIVATE platoon::live platoon::numa platoon::test_cluster)
