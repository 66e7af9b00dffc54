find_package(OpenSSL REQUIRED)
# libmicrohttpd speaks TLS through GnuTLS.
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd gnutls)

platoon_library(serve
  SOURCES certificates.cc gatekeeper.cc listener.cc server.cc
  PUBLIC platoon::kubeclient
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::MICROHTTPD
          spdlog::spdlog)
