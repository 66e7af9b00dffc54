find_package(CLI11 REQUIRED)

platoon_library(cli
  SOURCES cli.cc commands.cc
  PUBLIC platoon::config
  PRIVATE CLI11::CLI11 platoon::live platoon::sim spdlog::spdlog)
set_source_files_properties(cli.cc PROPERTIES
  COMPILE_DEFINITIONS PLATOON_VERSION="${PROJECT_VERSION}")

platoon_executable(platoon SOURCES main.cc PRIVATE platoon::cli)
