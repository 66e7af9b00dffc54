#pragma once

#include <memory>
#include <mutex>
#include <stop_token>

#include "kubeclient/client.h"
#include "kubeclient/credentials.h"

namespace httplib {
class ClientImpl;
}

namespace platoon::kube {

// The error of a request whose `may_send` said no.
inline constexpr const char* kHeldBack = "no longer allowed to write";

// One HTTP connection, for one request at a time. It connects when it needs to.
class Channel {
 public:
  // Fails on a certificate or key that cannot be used.
  static Result<std::unique_ptr<Channel>> create(const Connection& connection,
                                                 std::shared_ptr<const Credential> credential);
  ~Channel();

  const std::shared_ptr<const Credential>& credential() const { return credential_; }

  // The body of a successful answer goes to `receiver` if that is set. Leaves Response::error empty
  // if there was an answer.
  Response exchange(const Request& request, const Client::Receiver& receiver,
                    const std::stop_token& stop);

 private:
  Channel(const Connection& connection, std::shared_ptr<const Credential> credential);
  void adopt_socket(int socket);
  void interrupt();

  const Connection& connection_;
  std::shared_ptr<const Credential> credential_;
  std::unique_ptr<httplib::ClientImpl> http_;

  std::mutex mutex_;
  int socket_ = -1;  // A duplicate, since the library may close its own at any time.
  bool is_interrupted_ = false;
};

}  // namespace platoon::kube
