#pragma once

// REST calls to a Kubernetes API server.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "kubeclient/kubeconfig.h"
#include "model/result.h"

namespace platoon::kube {

inline constexpr std::string_view kJson = "application/json";
inline constexpr std::string_view kProtobuf = "application/vnd.kubernetes.protobuf";
inline constexpr std::string_view kMergePatch = "application/merge-patch+json";
inline constexpr std::string_view kStrategicMergePatch = "application/strategic-merge-patch+json";

struct Request {
  std::string method = "GET";
  std::string path;  // From "/api" on, with the query. Pass names through url_escape().
  std::string body;
  std::string_view content_type = kJson;
  bool accept_protobuf = false;  // The server may still answer in JSON.
  // For the whole exchange. The server gives up after 60 s.
  std::chrono::milliseconds timeout = std::chrono::seconds(65);
  // Takes from the rate limit only what other requests leave over.
  bool background = false;
  // If set, it is asked after every wait, just before the request leaves.
  std::function<bool()> may_send;
  // Off for an eviction, whose 429 means that a disruption budget forbids it.
  bool retries_throttled = true;
  // For stream(): called whenever all that has arrived is handed over. Returns how long to let more
  // gather before reading on.
  std::function<std::chrono::milliseconds()> caught_up;
};

struct Response {
  // 0 if no whole answer came, so a write may or may not have taken effect.
  int status = 0;
  bool protobuf = false;
  std::string body;
  // Unless ok(): the server's message, or what went wrong on the way. Not escaped.
  std::string error;
  std::optional<std::chrono::seconds> retry_after;
  bool is_bare = false;  // A failure without a Status object, as from a proxy or from flow control.

  bool ok() const { return status >= 200 && status < 300; }
  // The status and the error, for one line of a log.
  std::string describe() const;
};

struct Status {
  int code = 0;
  std::string message;
};

// The body of an error, or of a watch's ERROR event.
Status read_status(std::string_view body, bool protobuf);
// The message in a protobuf body; empty if there is none.
std::string_view unwrap(std::string_view body);

struct RateLimit {
  double qps = 2000;  // Negative: no limit.
  int burst = 4000;
};

// Thread-safe. Each request in flight has its own connection, which is kept for later ones.
// A stop request on a call's token ends that call at once, with status 0.
class Client {
 public:
  // Fails on a certificate, key or token that cannot be used. Does not connect.
  // Makes the process ignore SIGPIPE.
  [[nodiscard]] static Result<std::unique_ptr<Client>> create(Connection connection,
                                                              RateLimit limit = {},
                                                              const std::stop_token& stop = {});
  ~Client();

  // Blocks until the answer is whole. Sends again, a few times, after a 429 with Retry-After,
  // and once with fresh credentials after a 401.
  [[nodiscard]] Response send(const Request& request, const std::stop_token& stop = {});

  // Hands over the body of a successful answer as it arrives. Returning false ends the call with
  // the status that the server sent.
  using Receiver = std::function<bool(std::string_view data, bool protobuf)>;
  [[nodiscard]] Response stream(const Request& request, const Receiver& receiver,
                                const std::stop_token& stop = {});

  const Connection& connection() const;

 private:
  friend class Multiplexer;
  struct State;
  explicit Client(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Has many requests of a Client in flight from one thread, with the limits and retries of send().
// One wake-up then serves several answers, which costs far less than a thread for each.
class Multiplexer {
 public:
  using Done = std::function<void(Response)>;

  explicit Multiplexer(Client& client);
  ~Multiplexer();

  // `done` is called once, from advance(), and may start further requests.
  void start(Request request, Done done, std::chrono::nanoseconds delay = {});
  // Requests that are not done.
  size_t size() const;

  // Sends what is due, lets answers gather for so long, and waits for the next thing to do or for
  // wake(). Once a stop is requested, it ends every request with status 0.
  void advance(std::chrono::nanoseconds gather, const std::stop_token& stop);
  // Any thread may call this one.
  void wake();

 private:
  struct Call;
  struct Calls;

  void launch(Call& call, const std::stop_token& stop);
  void land(Call& call, const std::stop_token& stop);
  bool report();

  Client::State& client_;
  std::unique_ptr<Calls> calls_;
};

// Returns false, at once, if a stop is requested.
bool sleep_for(std::chrono::nanoseconds duration, const std::stop_token& stop);

}  // namespace platoon::kube
