# A library is optimised and a test is not, and this runs for longer than it takes to compile.
platoon_library(test_faults
  SOURCES eviction_watch.cc failing_hardware.cc faulty_link.cc held_room_laws.cc
          lagging_cluster.cc lives.cc operators.cc reservation_watch.cc script.cc trouble.cc
  PUBLIC platoon::live platoon::test_laws
  PRIVATE absl::hash fmt::fmt spdlog::spdlog)

platoon_test(faults SOURCES faults_test.cc PRIVATE platoon::test_faults spdlog::spdlog)
