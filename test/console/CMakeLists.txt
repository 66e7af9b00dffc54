platoon_live_test(console
  SOURCES browser.cc files_test.cc guard_test.cc live_test.cc speed_test.cc
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::HTTPLIB)
add_dependencies(console_test platoon)
