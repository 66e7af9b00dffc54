#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "kubeclient/kubeconfig.h"

namespace platoon::kube {

// What a client shows, and whom it trusts.
struct Credential {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::string ca_pem;

  bool operator==(const Credential&) const = default;
};

// Keeps the credential current: files rotate, and what an exec plugin prints expires. If a refresh
// fails, that is logged and the last good credential stays in use. Thread-safe.
class Credentials {
 public:
  explicit Credentials(const Connection& connection) : connection_(connection) {}
  ~Credentials() { end_.request_stop(); }

  // Returns the same pointer for as long as the credential is unchanged. A plugin that is slow to
  // renew it holds requests back only for a moment.
  Result<std::shared_ptr<const Credential>> get(const std::stop_token& stop);
  // The server has turned `used` down, so the next get() looks for a new one.
  void reject(const std::shared_ptr<const Credential>& used);
  // A connection has failed, perhaps at its handshake, so the next get() reads the files again.
  void doubt_files();
  // Why the last refresh failed; empty if it did not.
  std::string problem();

 private:
  using Clock = std::chrono::system_clock;

  struct Printed {
    Credential credential;
    Clock::time_point expires;
  };

  std::optional<Result<Printed>> await_plugin(std::unique_lock<std::mutex>& lock,
                                              const std::stop_token& stop);
  Result<void> read_files(Credential& credential) const;
  static Result<Printed> run_plugin(const ExecPlugin& plugin, const std::string& ca_pem,
                                    const std::stop_token& stop);

  const Connection& connection_;
  std::mutex mutex_;
  std::shared_ptr<const Credential> current_;
  Clock::time_point files_due_;
  Clock::time_point plugin_ran_;
  Clock::time_point plugin_due_;
  std::string problem_;
  std::stop_source end_;
  std::future<Result<Printed>> running_;
};

}  // namespace platoon::kube
