find_package(CLI11 REQUIRED)

platoon_library(cli
  SOURCES cli.cc explain_command.cc record_command.cc replay_command.cc run_command.cc
          simulate_command.cc
  PUBLIC platoon::config
  PRIVATE CLI11::CLI11 fmt::fmt platoon::explain platoon::live platoon::record platoon::replay
          platoon::sim spdlog::spdlog)
target_compile_definitions(platoon_cli PRIVATE PLATOON_VERSION="${PROJECT_VERSION}")

platoon_executable(platoon SOURCES main.cc PRIVATE platoon::cli)
