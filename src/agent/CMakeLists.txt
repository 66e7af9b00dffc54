find_package(CLI11 REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)

platoon_library(agent
  SOURCES agent.cc
          annotations.cc
          inventory.cc
          kubelet.cc
  PUBLIC platoon::kubeclient
  PRIVATE absl::strings nlohmann_json::nlohmann_json PkgConfig::GRPC platoon::document platoon::podresources
          spdlog::spdlog)

platoon_executable(platoon-agent SOURCES main.cc PRIVATE CLI11::CLI11 platoon::agent spdlog::spdlog)
target_compile_definitions(platoon-agent PRIVATE PLATOON_VERSION="${PROJECT_VERSION}")
