#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "kubeclient/url.h"
#include "model/result.h"

namespace httplib {
class Server;
}

namespace platoon {

// HOST:PORT, [IPv6]:PORT, or :PORT for every interface. Port 0 takes a free one.
Result<kube::Url> parse_address(const std::string& address);

// Serves /healthz, /livez, /readyz, /metrics and /shadow over HTTP.
class StatusServer {
 public:
  // Called on the server's threads.
  struct Routes {
    std::function<bool()> is_alive;
    std::function<bool()> is_ready;
    std::function<std::string()> metrics;
    std::function<std::string()> shadow;
  };

  explicit StatusServer(Routes routes);
  ~StatusServer();

  Result<void> listen(kube::Url address);

 private:
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace platoon
