platoon_live_test(manual SOURCES manual_test.cc PRIVATE absl::strings PkgConfig::RE2)
add_dependencies(manual_test platoon)
