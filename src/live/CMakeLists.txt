find_package(prometheus-cpp REQUIRED)
find_package(ZLIB REQUIRED)

platoon_library(live
  SOURCES announcer.cc answers.cc claim_requests.cc conditions.cc config_watch.cc coordinator.cc
          daemon.cc evictor.cc group_requests.cc group_status_rules.cc group_statuses.cc
          list_progress.cc metrics.cc requests.cc shadow.cc sources.cc status_server.cc watcher.cc
          writers.cc state/fault_history_format.cc state/move_history_format.cc
          state/job_log.cc state/config_maps.cc state/state_store.cc state/usage_format.cc
          state/usage_store.cc
          provisioning/node_guard.cc provisioning/provisioner.cc provisioning/request_objects.cc
          outlook/discretion.cc outlook/outlook_writer.cc state/view_format.cc
  PUBLIC platoon::codec platoon::config platoon::explain platoon::kubeclient platoon::scheduler platoon::serve
  PRIVATE absl::flat_hash_map absl::strings fmt::fmt platoon::gang nlohmann_json::nlohmann_json prometheus-cpp::core
          spdlog::spdlog ZLIB::ZLIB)
