find_package(ZLIB REQUIRED)

platoon_library(record
  SOURCES aliases.cc anonymizer.cc collections.cc object_json.cc recorder.cc recording_file.cc
  PUBLIC platoon::kubeclient platoon::snapshot
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
