platoon_test(room
  SOURCES checkpoints_test.cc moves_oracle_test.cc moves_test.cc notice_test.cc provisioning_test.cc
  PRIVATE platoon::live platoon::test_cluster)
