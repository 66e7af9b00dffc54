#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "kubeclient/kubeconfig.h"

namespace platoon::kube {

struct Credential {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;

  bool operator==(const Credential&) const = default;
};

// Keeps the credential current: a token file rotates, and what an exec plugin prints expires.
// If a refresh fails, the last good credential stays in use. Thread-safe.
class Credentials {
 public:
  explicit Credentials(const Connection& connection) : connection_(connection) {}

  // Returns the same pointer for as long as the credential is unchanged.
  Result<std::shared_ptr<const Credential>> get(const std::stop_token& stop);
  // The server has turned `used` down, so the next get() looks for a new one.
  void reject(const std::shared_ptr<const Credential>& used);

 private:
  using Clock = std::chrono::system_clock;

  Result<Credential> fetch(const std::stop_token& stop);
  Result<Credential> run_plugin(const ExecPlugin& plugin, const std::stop_token& stop);

  const Connection& connection_;
  std::mutex mutex_;
  std::shared_ptr<const Credential> current_;
  Clock::time_point fetched_;
  Clock::time_point expires_;
};

}  // namespace platoon::kube
