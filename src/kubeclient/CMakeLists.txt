find_package(CURL 7.80 REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(URIPARSER REQUIRED IMPORTED_TARGET liburiparser)

platoon_library(kubeclient
  SOURCES channel.cc client.cc credentials.cc discovery.cc encoding.cc kubeconfig.cc lease.cc
          logging.cc reflector.cc stop_signal.cc subprocess.cc tls.cc url.cc
          wire.cc
  PUBLIC platoon::model Threads::Threads
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto
          CURL::libcurl PkgConfig::URIPARSER platoon::document protobuf::libprotobuf
          spdlog::spdlog)
target_compile_definitions(platoon_kubeclient PRIVATE PLATOON_VERSION="${PROJECT_VERSION}")
