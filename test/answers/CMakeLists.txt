platoon_library(test_forecasts SOURCES forecast_check.cc
  PUBLIC platoon::explain platoon::test_traces
  PRIVATE absl::flat_hash_map platoon::live)

platoon_test(answers SOURCES forecast_test.cc outlook_test.cc
  PRIVATE absl::flat_hash_map fmt::fmt platoon::live platoon::test_forecasts)
