# A library, so that the brute force is optimized.
platoon_library(test_puzzle SOURCES puzzle.cc PUBLIC platoon::test_data PRIVATE fmt::fmt)

platoon_test(allocator
  SOURCES brute_force_test.cc cost_test.cc
  PRIVATE fmt::fmt platoon::config platoon::sim platoon::test_cluster platoon::test_puzzle)
