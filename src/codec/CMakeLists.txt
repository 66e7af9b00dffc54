find_package(RapidJSON REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

platoon_library(document
  SOURCES
    byte_source.cc
    document.cc
    json_reader.cc
    json_text.cc
    tree_builder.cc
    yaml_reader.cc
  PUBLIC platoon::model
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::YAML ZLIB::ZLIB)

platoon_library(codec
  SOURCES
    convert.cc
    convert_pod.cc
    convert_devices.cc
    convert_groups.cc
    convert_numa.cc
    convert_storage.cc
    convert_workloads.cc
    fill.cc
    kinds.cc
    gpu_annotations.cc
    objects.cc
    old_devices.cc
    pod_defaults.cc
    requests.cc
    timestamp.cc
  PUBLIC platoon::api platoon::document platoon::model
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json)
