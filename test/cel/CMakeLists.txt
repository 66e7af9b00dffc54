platoon_test(cel
  SOURCES conformance_test.cc selector_test.cc textproto.cc
  PRIVATE platoon::cel absl::strings PkgConfig::RE2)
