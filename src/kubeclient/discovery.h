#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "kubeclient/client.h"

namespace platoon::kube {

// Which resources the server has. However many ask, it asks the server only every few seconds.
// Thread-safe.
class Discovery {
 public:
  explicit Discovery(Client& client) : client_(client) {}

  // The version in which to read a resource: the first of `preferred` that the
  // server has it in, else the server's own choice among those not `refused`. Empty if there is
  // none. Fails if the server does not answer.
  Result<std::string> version_of(std::string_view group, std::string_view plural,
                                 const std::vector<std::string_view>& preferred,
                                 const std::vector<std::string_view>& refused,
                                 const std::stop_token& stop);

 private:
  struct Listing {
    Result<std::vector<std::string>> names;
    std::chrono::steady_clock::time_point asked_at = std::chrono::steady_clock::time_point::min();
    bool is_asked = false;  // A request is out.
    int answers = 0;
  };

  // The "GROUP/VERSION"s at /apis, or the resources below one.
  Result<std::vector<std::string>> names_at(const std::string& path, const std::stop_token& stop);
  Result<std::vector<std::string>> ask(const std::string& path, const std::stop_token& stop);

  Client& client_;
  std::mutex mutex_;
  std::condition_variable_any answered_;
  std::map<std::string, Listing> listings_;
};

}  // namespace platoon::kube
