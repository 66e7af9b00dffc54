#pragma once

#include <httplib.h>

namespace platoon::kube {

// cpp-httplib's TLS client on a buffered stream. Its own stream calls OpenSSL for each byte of the
// headers, and sends a request in two packets, which is half the cost of a bind.
class SecureHttp final : public httplib::SSLClient {
 public:
  using SSLClient::SSLClient;

 private:
  bool process_socket(const Socket& socket,
                      std::function<bool(httplib::Stream&)> exchange) override;
};

}  // namespace platoon::kube
