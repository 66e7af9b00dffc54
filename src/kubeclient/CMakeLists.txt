find_package(OpenSSL REQUIRED)

platoon_library(kubeclient
  SOURCES channel.cc client.cc credentials.cc discovery.cc encoding.cc kubeconfig.cc lease.cc
          logging.cc reflector.cc secure_http.cc stop_signal.cc subprocess.cc tls.cc url.cc
          wire.cc
  PUBLIC platoon::model Threads::Threads
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json OpenSSL::SSL
          PkgConfig::HTTPLIB platoon::document spdlog::spdlog)
target_compile_definitions(platoon_kubeclient PRIVATE PLATOON_VERSION="${PROJECT_VERSION}")
