find_package(ZLIB REQUIRED)

platoon_test(lab SOURCES lab_test.cc
  PRIVATE fmt::fmt platoon::explain platoon::record platoon::test_cluster)

platoon_test(recording
  SOURCES anonymize_test.cc cut_test.cc random_story.cc recorded_story.cc
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json PkgConfig::RE2 platoon::record
          platoon::replay platoon::test_cluster ZLIB::ZLIB)

platoon_live_test(lab_live SOURCES lab_live_test.cc
  PRIVATE nlohmann_json::nlohmann_json platoon::sim)
add_dependencies(lab_live_test platoon)
