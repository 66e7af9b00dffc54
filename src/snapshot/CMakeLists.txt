find_package(ZLIB REQUIRED)

platoon_library(snapshot
  SOURCES api_defaults.cc budget_status.cc expand_builtin.cc expand_kubeflow.cc expand_ray.cc
          expand_sets.cc expand_volcano.cc expansion.cc limit_range.cc quota.cc recording.cc
          recording_format.cc snapshot.cc snapshot_reader.cc workloads.cc
  PUBLIC platoon::codec platoon::scheduler
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json platoon::gang ZLIB::ZLIB)
