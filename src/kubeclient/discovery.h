#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "kubeclient/client.h"

namespace platoon::kube {

// Which API groups the server has. However many ask, it asks the server only every few seconds.
// Thread-safe.
class Discovery {
 public:
  explicit Discovery(Client& client) : client_(client) {}

  // `api_version` is "GROUP/VERSION". Returns nothing if the server does not answer.
  std::optional<bool> serves(const std::string& api_version, const std::stop_token& stop);

 private:
  Client& client_;
  std::mutex mutex_;
  std::set<std::string> api_versions_;
  std::optional<std::chrono::steady_clock::time_point> asked_at_;
};

}  // namespace platoon::kube
