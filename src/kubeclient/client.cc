#include "kubeclient/client.h"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <vector>

#include "codec/document.h"
#include "kubeclient/channel.h"
#include "kubeclient/wire.h"

namespace platoon::kube {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostRetries = 5;
constexpr std::chrono::seconds kLongestRetryPause(10);

// A token bucket.
class Throttle {
 public:
  explicit Throttle(RateLimit limit) : limit_(limit), tokens_(std::max(limit.burst, 1)) {}

  // False if a stop was requested first.
  bool take(bool background, const std::stop_token& stop) {
    if (limit_.qps <= 0) return true;
    for (;;) {
      std::unique_lock lock(mutex_);
      const Clock::time_point now = Clock::now();
      const std::chrono::duration<double> passed = now - filled_;
      filled_ = now;
      const double burst = std::max(limit_.burst, 1);
      tokens_ = std::min(tokens_ + passed.count() * limit_.qps, burst);
      // A foreground request takes its token at once and sleeps off the debt, which keeps such
      // requests in order. A background request waits until half a burst is left for them.
      const double missing = (background ? std::max(burst / 2, 1.0) : 1) - tokens_;
      const bool takes = !background || missing <= 0;
      tokens_ -= takes ? 1 : 0;
      lock.unlock();
      const std::chrono::duration<double> pause(std::min(missing / limit_.qps, 3600.0));
      if (missing > 0 && !sleep_for(std::chrono::ceil<std::chrono::nanoseconds>(pause), stop))
        return false;
      if (takes) return true;
    }
  }

 private:
  RateLimit limit_;
  std::mutex mutex_;
  double tokens_;
  Clock::time_point filled_ = Clock::now();
};

}  // namespace

struct Client::State {
  State(Connection to, RateLimit limit)
      : connection(std::move(to)), credentials(connection), throttle(limit) {}

  Result<std::unique_ptr<Channel>> take_channel(const std::stop_token& stop) {
    return credentials.get(stop).and_then(
        [&](const auto& credential) -> Result<std::unique_ptr<Channel>> {
          std::unique_lock lock(mutex);
          std::erase_if(idle,
                        [&](const auto& channel) { return channel->credential() != credential; });
          if (idle.empty()) {
            lock.unlock();
            return std::make_unique<Channel>(connection, credential);
          }
          std::unique_ptr<Channel> channel = std::move(idle.back());
          idle.pop_back();
          return channel;
        });
  }

  Response send_once(const Request& request, const Receiver& receiver,
                     const std::stop_token& stop) {
    if (!throttle.take(request.background, stop) || stop.stop_requested())
      return {.error = "stopped"};
    Result<std::unique_ptr<Channel>> channel = take_channel(stop);
    if (!channel) return {.error = channel.error().message};
    if (request.may_send && !request.may_send()) return {.error = kHeldBack};
    Response response = (*channel)->exchange(request, receiver, stop);
    if (response.status != 0 && !response.ok()) {
      Status status = read_status(response.body, response.protobuf);
      response.error = std::move(status.message);
      response.is_bare = status.code == 0;
    }
    if (response.status == 0) credentials.doubt_files();
    if (response.status == 401) {
      credentials.reject((*channel)->credential());
      if (const std::string problem = credentials.problem(); !problem.empty())
        response.error += "; " + problem;
    }
    const std::lock_guard lock(mutex);
    if (response.status == 0) {
      idle.clear();  // What broke this connection has probably broken the others.
    } else if (!stop.stop_requested()) {
      idle.push_back(*std::move(channel));
    }
    return response;
  }

  Connection connection;
  Credentials credentials;
  Throttle throttle;
  std::mutex mutex;
  std::vector<std::unique_ptr<Channel>> idle;
};

Client::Client(std::unique_ptr<State> state) : state_(std::move(state)) {}

Client::~Client() = default;

Result<std::unique_ptr<Client>> Client::create(Connection connection, RateLimit limit,
                                               const std::stop_token& stop) {
  std::signal(SIGPIPE, SIG_IGN);
  auto state = std::make_unique<State>(std::move(connection), limit);
  if (const auto credential = state->credentials.get(stop); !credential)
    return fail(state->connection.source + ": " + credential.error().message);
  return std::unique_ptr<Client>(new Client(std::move(state)));
}

Response Client::send(const Request& request, const std::stop_token& stop) {
  return stream(request, nullptr, stop);
}

// After a 401 or a 429 the request has done nothing, so it is safe to send again.
Response Client::stream(const Request& request, const Receiver& receiver,
                        const std::stop_token& stop) {
  for (int retries = 0;; ++retries) {
    Response response = state_->send_once(request, receiver, stop);
    if (response.status == 401 && retries == 0) continue;
    if (response.status != 429 || !request.retries_throttled || !response.retry_after ||
        retries == kMostRetries ||
        !sleep_for(std::min(*response.retry_after, kLongestRetryPause), stop)) {
      return response;
    }
  }
}

const Connection& Client::connection() const { return state_->connection; }

std::string Response::describe() const {
  return printable(status == 0 ? error : "HTTP " + std::to_string(status) + ": " + error);
}

std::string_view unwrap(std::string_view body) {
  if (!body.starts_with(wire::kMagic)) return "";
  return wire::bytes_of(body.substr(wire::kMagic.size()), wire::kEnvelopeContent);
}

Status read_status(std::string_view body, bool protobuf) {
  if (protobuf) {
    constexpr int kMessage = 3;
    constexpr int kCode = 6;
    const std::string_view status = unwrap(body);
    return {static_cast<int>(wire::number_of(status, kCode)),
            std::string(wire::bytes_of(status, kMessage))};
  }
  const Result<DocValue> json = parse_json_object(body, "");
  const DocValue* code = json ? json->find("code") : nullptr;
  if (code == nullptr) return {0, shortened(body, 200)};  // From a proxy.
  return {static_cast<int>(code->as_integer().value_or(0)), std::string(json->text_of("message"))};
}

bool sleep_for(std::chrono::nanoseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace platoon::kube
