#include "harness/unsteady_proxy.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace platoon::test {
namespace {

constexpr int kIdleMillis = 200;

bool read_more(int socket, std::string& text) {
  pollfd wanted{socket, POLLIN, 0};
  std::array<char, 16384> buffer{};
  const ssize_t size = poll(&wanted, 1, text.empty() ? kIdleMillis : 10'000) > 0
                           ? read(socket, buffer.data(), buffer.size())
                           : 0;
  if (size > 0) text.append(buffer.data(), size);
  return size > 0;
}

bool write_all(int socket, std::string_view text) {
  return send(socket, text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
}

// Only as much HTTP as platoon speaks.
std::optional<kube::Request> read_request(int socket) {
  std::string text;
  while (text.find("\r\n\r\n") == std::string::npos) {
    if (!read_more(socket, text)) return std::nullopt;
  }
  const std::string head = text.substr(0, text.find("\r\n\r\n") + 4);
  const auto has = [&](std::string_view part) { return head.find(part) != std::string::npos; };
  constexpr std::string_view kLength = "Content-Length: ";
  const size_t length =
      has(kLength) ? std::stoul(head.substr(head.find(kLength) + kLength.size())) : 0;
  while (text.size() < head.size() + length) {
    if (!read_more(socket, text)) return std::nullopt;
  }
  std::string_view type = kube::kJson;
  for (const std::string_view other :
       {kube::kMergePatch, kube::kStrategicMergePatch, kube::kProtobuf}) {
    if (has("Content-Type: " + std::string(other))) type = other;
  }
  const size_t path = head.find(' ') + 1;
  return kube::Request{.method = head.substr(0, path - 1),
                       .path = head.substr(path, head.find(' ', path) - path),
                       .body = text.substr(head.size()),
                       .content_type = type,
                       .accept_protobuf = has(kube::kProtobuf),
                       .retries_throttled = false};
}

std::string head_of(const kube::Response& response, std::string_view framing) {
  return fmt::format("HTTP/1.1 {} X\r\nContent-Type: {}\r\n{}{}\r\n\r\n", response.status,
                     response.protobuf ? kube::kProtobuf : kube::kJson,
                     response.retry_after ? "Retry-After: 1\r\n" : "", framing);
}

std::string text_of(const kube::Response& response) {
  return head_of(response, fmt::format("Content-Length: {}", response.body.size())) + response.body;
}

kube::Response made_up(int status) {
  return {.status = status,
          .body = fmt::format(R"({{"kind": "Status", "code": {}, "message": "trouble"}})", status)};
}

}  // namespace

UnsteadyProxy::UnsteadyProxy(ControlPlane& plane, Options options)
    : upstream_(plane.client()),
      options_(std::move(options)),
      dice_(options_.seed),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_, generic, size) != 0 || listen(listener_, 256) != 0 ||
      getsockname(listener_, generic, &size) != 0)
    throw std::runtime_error("cannot listen on loopback");
  kubeconfig_ = folder_.write(
      "kubeconfig",
      fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: c}}}}]\n"
                  "clusters: [{{name: c, cluster: {{server: 'http://127.0.0.1:{}'}}}}]\n",
                  ntohs(address.sin_port)));
  acceptor_ = std::thread(&UnsteadyProxy::accept_all, this);
}

UnsteadyProxy::~UnsteadyProxy() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (std::jthread& connection : connections_) connection.request_stop();
  connections_.clear();
  close(listener_);
}

void UnsteadyProxy::accept_all() {
  for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    connections_.emplace_back([this, socket](const std::stop_token& stop) {
      while (!stop.stop_requested() && serve(socket, stop)) {
      }
      close(socket);
    });
  }
}

std::pair<UnsteadyProxy::Fault, int> UnsteadyProxy::next_fault() {
  const std::lock_guard lock(mutex_);
  if (!dice_.chance(options_.percent)) return {Fault::kNone, 0};
  ++spoilt_;
  const Fault fault = dice_.pick({Fault::kDrops, Fault::kAnswersItself, Fault::kAnswersItself,
                                  Fault::kCutsAnswer, Fault::kReplacesAnswer});
  if (fault == Fault::kReplacesAnswer) return {fault, dice_.pick({408, 500, 502, 503, 504})};
  return {fault,
          dice_.pick({400, 401, 403, 404, 405, 408, 409, 410, 413, 422, 429, 500, 502, 503, 504})};
}

bool UnsteadyProxy::serve(int socket, const std::stop_token& stop) {
  const std::optional<kube::Request> request = read_request(socket);
  if (!request) return false;
  if (const int status = options_.refuse ? options_.refuse(request->method, request->path) : 0)
    return write_all(socket, text_of(made_up(status)));
  const std::pair<Fault, int> drawn = next_fault();
  const Fault fault = drawn.first;
  if (fault == Fault::kDrops) return false;
  if (fault == Fault::kAnswersItself) return write_all(socket, text_of(made_up(drawn.second)));
  const auto pass_on = [&](const std::string& text) {
    const bool cuts = fault == Fault::kCutsAnswer;
    return write_all(socket, text.substr(0, cuts ? text.size() * 3 / 4 : text.size())) && !cuts;
  };

  bool is_streaming = false;
  bool is_open = true;
  const kube::Client::Receiver stream = [&](std::string_view data, bool protobuf) {
    const std::string head = std::exchange(is_streaming, true)
                                 ? ""
                                 : head_of({200, protobuf}, "Transfer-Encoding: chunked");
    is_open = pass_on(fmt::format("{}{:x}\r\n{}\r\n", head, data.size(), data));
    return is_open;
  };
  const bool watches = request->path.find("watch=true") != std::string::npos;
  const kube::Response response = upstream_.stream(*request, watches ? stream : nullptr, stop);
  if (response.status == 0 || !is_open) return false;
  if (is_streaming) return write_all(socket, "0\r\n\r\n");
  return pass_on(text_of(fault == Fault::kReplacesAnswer ? made_up(drawn.second) : response));
}

}  // namespace platoon::test
