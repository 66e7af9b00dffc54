find_package(ZLIB REQUIRED)

platoon_library(record
  SOURCES aliases.cc anonymizer.cc answers.cc collections.cc object_json.cc recorder.cc
          recording_file.cc recording_writer.cc what_stays.cc
  PUBLIC platoon::kubeclient platoon::snapshot
  PRIVATE platoon::health absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json PkgConfig::RE2
          platoon::devices ZLIB::ZLIB)
