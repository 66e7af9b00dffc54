platoon_test(faults
  SOURCES faults_test.cc lagging_cluster.cc trouble.cc
  PRIVATE platoon::live platoon::test_cluster spdlog::spdlog)
# Unlike the other tests, it runs for longer than it takes to compile.
target_compile_options(faults_test PRIVATE $<$<CONFIG:Release>:-O2>)
