platoon_test(accounts SOURCES meter_test.cc stored_test.cc turns_test.cc
  PRIVATE fmt::fmt platoon::explain platoon::live platoon::test_traces)
