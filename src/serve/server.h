#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/result.h"
#include "serve/certificates.h"
#include "serve/listener.h"

namespace platoon::serve {

struct Request {
  std::string method;  // GET, HEAD, or POST if the handlers take that.
  std::string path;    // Decoded, and without the query.
  std::map<std::string, std::string> query;
  std::map<std::string, std::string> headers;  // By name in lower case. Of repeats, the first.
  // In DER, the client's own first. The client holds its key, but nobody has verified it.
  std::vector<std::string> certificates;
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers;
};

struct Handlers {
  // If set, it is asked first, on the thread that serves every connection, so it must not wait.
  std::function<std::optional<Response>(const Request&)> at_once;
  // Answers the rest, on one of a few workers. The token tells that the server is stopping.
  std::function<Response(const Request&, const std::stop_token&)> on_worker;
  // The longest body of a POST. With 0 every POST is refused.
  size_t most_body_bytes = 0;
};

// Fails unless a server can use the pair.
[[nodiscard]] Result<void> check_key_pair(const KeyPair& pair);

// An HTTP server. No client holds a thread, and when connections run out, a new one replaces the
// oldest of the host that has the most. So neither slow clients nor slow workers hold up what is
// answered at once.
class Server {
 public:
  static constexpr size_t kMostConnections = 256;
  static constexpr size_t kWorkers = 4;
  // Requests that wait for a worker. More get a 429.
  static constexpr size_t kMostWaiting = 64;

  // Takes over the listener's socket. With a key pair it speaks TLS 1.2 or later.
  [[nodiscard]] static Result<std::unique_ptr<Server>> start(
      const Listener& listener, Handlers handlers, const std::optional<KeyPair>& pair = {});
  ~Server();

  // For the TLS connections to come. On failure the last pair stays. Any thread may call it.
  [[nodiscard]] Result<void> set_key_pair(const KeyPair& pair);

 private:
  class State;
  explicit Server(Handlers handlers);

  std::unique_ptr<State> state_;
};

}  // namespace platoon::serve
