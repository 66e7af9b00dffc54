#include "kubeclient/client.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <list>
#include <mutex>
#include <vector>

#include "codec/document.h"
#include "kubeclient/channel.h"
#include "kubeclient/wire.h"
#include "model/check.h"

namespace platoon::kube {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostRetries = 5;
constexpr std::chrono::seconds kLongestRetryPause(10);

// A token bucket.
class Throttle {
 public:
  explicit Throttle(RateLimit limit) : limit_(limit), tokens_(std::max(limit.burst, 1)) {}

  struct Turn {
    bool is_granted = true;  // If not, ask again after the pause.
    std::chrono::nanoseconds pause{};
  };

  Turn ask(bool background) {
    if (limit_.qps <= 0) return {};
    const std::lock_guard lock(mutex_);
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
    const std::chrono::duration<double> pause(std::clamp(missing / limit_.qps, 0.0, 3600.0));
    return {takes, std::chrono::ceil<std::chrono::nanoseconds>(pause)};
  }

  // False if a stop was requested first.
  bool take(bool background, const std::stop_token& stop) {
    for (;;) {
      const Turn turn = ask(background);
      if (!sleep_for(turn.pause, stop)) return false;
      if (turn.is_granted) return true;
    }
  }

 private:
  RateLimit limit_;
  std::mutex mutex_;
  double tokens_;
  Clock::time_point filled_ = Clock::now();
};

// How long to wait before sending again, if at all. After a 401 or a 429 the request has done
// nothing, so that is safe.
std::optional<std::chrono::seconds> retry_pause(const Request& request, const Response& response,
                                                int retries) {
  if (response.status == 401 && retries == 0) return std::chrono::seconds(0);
  if (response.status != 429 || !request.retries_throttled || !response.retry_after ||
      retries == kMostRetries)
    return std::nullopt;
  return std::min(*response.retry_after, kLongestRetryPause);
}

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

  // For a request whose turn has come.
  Result<std::unique_ptr<Channel>> open(const Request& request, const std::stop_token& stop) {
    Result<std::unique_ptr<Channel>> channel = take_channel(stop);
    if (channel && request.may_send && !request.may_send()) return fail(kHeldBack);
    return channel;
  }

  Response send_once(const Request& request, const Receiver& receiver,
                     const std::stop_token& stop) {
    if (!throttle.take(request.background, stop)) return {.error = "stopped"};
    Result<std::unique_ptr<Channel>> channel = open(request, stop);
    if (!channel) return {.error = channel.error().message};
    Response response = (*channel)->exchange(request, receiver, stop);
    return close(*std::move(channel), std::move(response), stop);
  }

  Response close(std::unique_ptr<Channel> channel, Response response, const std::stop_token& stop) {
    if (response.status != 0 && !response.ok()) {
      Status status = read_status(response.body, response.protobuf);
      response.error = std::move(status.message);
      response.is_bare = status.code == 0;
    }
    if (response.status == 0) credentials.doubt_files();
    if (response.status == 401) {
      credentials.reject(channel->credential());
      if (const std::string problem = credentials.problem(); !problem.empty())
        response.error += "; " + problem;
    }
    const std::lock_guard lock(mutex);
    if (response.status == 0) {
      idle.clear();  // What broke this connection has probably broken the others.
    } else if (!stop.stop_requested()) {
      idle.push_back(std::move(channel));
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

Response Client::stream(const Request& request, const Receiver& receiver,
                        const std::stop_token& stop) {
  for (int retries = 0;; ++retries) {
    Response response = state_->send_once(request, receiver, stop);
    const auto pause = retry_pause(request, response, retries);
    if (!pause || !sleep_for(*pause, stop)) return response;
  }
}

struct Multiplexer::Call {
  Request request;
  Done done;
  Clock::time_point due;  // Of its next step, unless a socket is ready first.
  bool has_turn = false;
  int retries = 0;
  std::unique_ptr<Channel> channel;  // While it is in flight.
  size_t first_socket = 0;           // Its range in Calls::polled.
  size_t sockets = 0;
  std::optional<Response> response;  // Once it is over.
};

struct Multiplexer::Calls {
  std::list<Call> all;
  std::vector<pollfd> polled;
  int wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
};

Multiplexer::Multiplexer(Client& client)
    : client_(*client.state_), calls_(std::make_unique<Calls>()) {
  PLATOON_CHECK(calls_->wake_up >= 0);
}

Multiplexer::~Multiplexer() { close(calls_->wake_up); }

void Multiplexer::start(Request request, Done done, std::chrono::nanoseconds delay) {
  calls_->all.push_back({std::move(request), std::move(done), Clock::now() + delay});
}

size_t Multiplexer::size() const { return calls_->all.size(); }

void Multiplexer::wake() { eventfd_write(calls_->wake_up, 1); }

void Multiplexer::launch(Call& call, const std::stop_token& stop) {
  if (!std::exchange(call.has_turn, false)) {
    const Throttle::Turn turn = client_.throttle.ask(call.request.background);
    if (turn.pause > turn.pause.zero()) {
      call.has_turn = turn.is_granted;
      call.due = Clock::now() + turn.pause;
      return;
    }
  }
  Result<std::unique_ptr<Channel>> channel = client_.open(call.request, stop);
  if (!channel) {
    call.response = {.error = channel.error().message};
    return;
  }
  call.channel = *std::move(channel);
  call.channel->begin(call.request);
  land(call, stop);
}

// Follows each step of a call that is in flight.
void Multiplexer::land(Call& call, const std::stop_token& stop) {
  if (!call.channel->is_over() && !stop.stop_requested()) {
    call.due = Clock::now() + call.channel->patience();
    return;
  }
  Response response = call.channel->end(stop);
  response = client_.close(std::move(call.channel), std::move(response), stop);
  const auto pause = retry_pause(call.request, response, call.retries++);
  if (pause && !stop.stop_requested()) {
    call.due = Clock::now() + *pause;
  } else {
    call.response = std::move(response);
  }
}

// Returns whether any call was over.
bool Multiplexer::report() {
  std::list<Call> over;
  for (auto call = calls_->all.begin(); call != calls_->all.end();) {
    const auto current = call++;
    if (current->response) over.splice(over.end(), calls_->all, current);
  }
  for (Call& call : over) call.done(*std::move(call.response));
  return !over.empty();
}

void Multiplexer::advance(std::chrono::nanoseconds gather, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { wake(); });
  std::vector<pollfd>& polled = calls_->polled;
  polled.assign(1, {calls_->wake_up, POLLIN});
  Clock::time_point now = Clock::now();
  Clock::time_point due = now + std::chrono::hours(1);
  for (Call& call : calls_->all) {
    if (!call.channel && call.due <= now && !stop.stop_requested()) launch(call, stop);
    due = std::min(due, call.due);
    if (!call.channel) continue;
    const std::span<const pollfd> sockets = call.channel->sockets();
    call.first_socket = polled.size();
    call.sockets = sockets.size();
    polled.insert(polled.end(), sockets.begin(), sockets.end());
  }
  if (report()) return;

  sleep_for(gather, stop);
  const auto patience = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
  poll(polled.data(), polled.size(), static_cast<int>(std::max<int64_t>(patience.count(), 0)));
  if (eventfd_t count = 0; polled[0].revents != 0) eventfd_read(calls_->wake_up, &count);
  now = Clock::now();
  for (Call& call : calls_->all) {
    if (call.channel) {
      const auto own = std::span(polled).subspan(call.first_socket, call.sockets);
      const bool is_ready = std::ranges::any_of(own, [](pollfd one) { return one.revents != 0; });
      if (!is_ready && now < call.due && !stop.stop_requested()) continue;
      if (!stop.stop_requested()) call.channel->advance(own);
      land(call, stop);
    } else if (stop.stop_requested()) {
      call.response = {.error = "stopped"};
    }
  }
  report();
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
  if (duration <= duration.zero()) return !stop.stop_requested();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace platoon::kube
