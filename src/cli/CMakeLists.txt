find_package(CLI11 REQUIRED)
pkg_check_modules(YAML_CPP REQUIRED IMPORTED_TARGET yaml-cpp)

platoon_library(cli
  SOURCES capacity_command.cc cli.cc cluster_flags.cc explain_command.cc output_format.cc
          queue_warnings.cc record_command.cc replay_command.cc run_command.cc simulate_command.cc
          usage_command.cc completion_command.cc inquiry.cc jobs_command.cc selector_text.cc
          console_command.cc
  PUBLIC platoon::config
  PRIVATE CLI11::CLI11 fmt::fmt absl::strings platoon::explain platoon::inquiry platoon::live platoon::record platoon::replay
          platoon::capacity platoon::console platoon::sim spdlog::spdlog
          nlohmann_json::nlohmann_json PkgConfig::RE2 PkgConfig::YAML_CPP)
target_compile_definitions(platoon_cli PRIVATE PLATOON_VERSION="${PROJECT_VERSION}")

platoon_executable(platoon SOURCES main.cc PRIVATE platoon::cli)
