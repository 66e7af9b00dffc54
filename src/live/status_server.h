#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "kubeclient/kubeconfig.h"
#include "model/result.h"
#include "serve/gatekeeper.h"
#include "serve/server.h"

namespace platoon {

// The daemon's two ports. Both answer /healthz, /livez and /readyz for anyone. /metrics and /shadow
// name queues, nodes and pods, so the plain port serves them only if it is bound to loopback, and
// the secure port only to those whom the cluster allows.
class StatusServer {
 public:
  // The flags of the same names.
  struct Options {
    // Empty: port 10261, on every interface inside a cluster and on loopback outside.
    std::string listen;
    std::string secure_listen;  // Empty: off.
    std::string tls_cert_file;  // Empty: self-signed.
    std::string tls_private_key_file;
  };

  // Called on the server's threads. The first two must not wait.
  struct Routes {
    std::function<bool()> is_alive;
    std::function<bool()> is_ready;
    std::function<std::string()> metrics;
    std::function<std::string()> shadow;
  };

  explicit StatusServer(Routes routes) : routes_(std::move(routes)) {}

  // Every error is a fault in the user's flags or files.
  [[nodiscard]] Result<void> configure(const Options& options, const kube::Connection& connection);
  [[nodiscard]] Result<void> listen();

 private:
  enum class Audience { kThisMachine, kAuthorized, kNobody };

  Result<std::unique_ptr<serve::Server>> start(const kube::Url& address, bool is_secure);
  std::optional<serve::Response> health(const serve::Request& request) const;
  serve::Response details(const serve::Request& request, Audience audience,
                          const std::stop_token& stop) const;
  Result<serve::KeyPair> read_key_pair() const;
  void follow_key_pair(const std::stop_token& stop);

  Routes routes_;
  Options options_;
  kube::Url address_;
  kube::Url secure_address_;
  serve::KeyPair key_pair_;
  std::unique_ptr<serve::Gatekeeper> gatekeeper_;  // Null without a secure port.
  std::unique_ptr<serve::Server> plain_;
  std::unique_ptr<serve::Server> secure_;
  std::jthread follower_;
};

}  // namespace platoon
