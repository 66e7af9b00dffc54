find_package(ZLIB REQUIRED)

platoon_library(sim
  SOURCES api_defaults.cc device_gpus.cc expand_builtin.cc expand_kubeflow.cc expand_ray.cc
          expand_sets.cc expand_volcano.cc expansion.cc json_output.cc limit_range.cc quota.cc
          recording.cc recording_format.cc simulation.cc snapshot.cc snapshot_reader.cc
          stand_in_server.cc table_output.cc volume_controllers.cc workloads.cc
  PUBLIC platoon::codec platoon::scheduler
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json platoon::devices platoon::gang
          platoon::topology ZLIB::ZLIB)
