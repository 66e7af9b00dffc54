find_package(prometheus-cpp REQUIRED)

platoon_library(live
  SOURCES announcer.cc
          conditions.cc
          coordinator.cc
          daemon.cc
          metrics.cc
          requests.cc
          sources.cc
          status_server.cc
          watcher.cc
          writers.cc
  PUBLIC platoon::codec platoon::config platoon::kubeclient platoon::scheduler
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::HTTPLIB prometheus-cpp::core
          spdlog::spdlog)
