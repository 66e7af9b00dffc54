platoon_library(test_traces SOURCES made_trace.cc
  PUBLIC platoon::replay platoon::test_cluster
  PRIVATE fmt::fmt)

platoon_test(replay
  SOURCES readers_test.cc replay_test.cc report_test.cc settling_test.cc
  PRIVATE platoon::config platoon::harness platoon::test_traces)
add_dependencies(replay_test platoon)

platoon_test(capacity
  SOURCES capacity_test.cc
  PRIVATE platoon::capacity platoon::config platoon::harness)
add_dependencies(capacity_test platoon)
