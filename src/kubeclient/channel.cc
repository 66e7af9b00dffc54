#include "kubeclient/channel.h"

#include <netinet/tcp.h>

#include <charconv>

#include "kubeclient/secure_http.h"
#include "kubeclient/tls.h"

namespace platoon::kube {
namespace {

constexpr std::chrono::seconds kConnectLimit(5);
constexpr size_t kMostBodyBytes = size_t{2} << 30;

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

std::string describe(httplib::Error error) {
  if (std::string reason = take_verification_failure(); !reason.empty()) {
    return "the server's certificate is not trusted: " + reason;
  }
  if (error == httplib::Error::Connection) return "cannot connect";
  if (error == httplib::Error::ConnectionTimeout) return "connecting timed out";
  if (error == httplib::Error::SSLConnection) return "the TLS handshake failed";
  return "the connection was lost or timed out";
}

void read_headers(const httplib::Response& from, Response& response) {
  response.status = from.status;
  response.protobuf = from.get_header_value("Content-Type").starts_with(kProtobuf);
  const std::string wait = from.get_header_value("Retry-After");
  int seconds = -1;
  std::from_chars(wait.data(), wait.data() + wait.size(), seconds);
  if (seconds >= 0) response.retry_after = std::chrono::seconds(seconds);
}

}  // namespace

Channel::Channel(const Connection& connection, std::shared_ptr<const Credential> credential)
    : connection_(connection), credential_(std::move(credential)) {}

Channel::~Channel() {
  http_.reset();
  if (socket_ >= 0) close(socket_);
}

Result<std::unique_ptr<Channel>> Channel::create(const Connection& connection,
                                                 std::shared_ptr<const Credential> credential) {
  std::unique_ptr<Channel> channel(new Channel(connection, std::move(credential)));
  const Url& server = connection.server;
  if (server.tls) {
    auto secure = std::make_unique<SecureHttp>(server.host, server.port);
    // OpenSSL verifies instead, during the handshake and for the name that the kubeconfig gives.
    secure->enable_server_certificate_verification(false);
    const Result<void> ready =
        configure_tls(secure->ssl_context(), connection, *channel->credential_);
    if (!ready) return fail(ready.error());
    channel->http_ = std::move(secure);
  } else {
    channel->http_ = std::make_unique<httplib::ClientImpl>(server.host, server.port);
  }
  httplib::ClientImpl& http = *channel->http_;
  http.set_keep_alive(true);
  http.set_tcp_nodelay(true);
  http.set_url_encode(false);
  http.set_connection_timeout(kConnectLimit);
  http.set_socket_options([self = channel.get()](int socket) { self->adopt_socket(socket); });
  if (const std::optional<Url>& proxy = connection.proxy) {
    http.set_proxy(proxy->host, proxy->port);
    if (!proxy->user.empty()) http.set_proxy_basic_auth(proxy->user, proxy->password);
  }
  return channel;
}

void Channel::adopt_socket(int socket) {
  // HTTP/1.1 has no ping, so TCP has to notice a dead peer: here within 25 s.
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 25'000);
  const std::lock_guard lock(mutex_);
  if (socket_ >= 0) close(socket_);
  socket_ = fcntl(socket, F_DUPFD_CLOEXEC, 0);
  if (is_interrupted_) shutdown(socket_, SHUT_RDWR);
}

void Channel::interrupt() {
  const std::lock_guard lock(mutex_);
  is_interrupted_ = true;
  if (socket_ >= 0) shutdown(socket_, SHUT_RDWR);
}

Response Channel::exchange(const Request& request, const Client::Receiver& receiver,
                           const std::stop_token& stop) {
  httplib::Request sent;
  sent.method = request.method;
  sent.path = connection_.server.path + request.path;
  sent.body = request.body;
  sent.headers = {{"Host", connection_.server.host_and_port()},
                  {"User-Agent", "platoon/" PLATOON_VERSION},
                  {"Accept", (request.accept_protobuf ? std::string(kProtobuf) + ", " : "") +
                                 std::string(kJson)}};
  if (!request.body.empty()) sent.headers.emplace("Content-Type", request.content_type);
  if (connection_.server.tls && !credential_->token.empty()) {
    sent.headers.emplace("Authorization", "Bearer " + credential_->token);
  }

  Response response;
  bool is_held_back = false;
  if (request.may_send && !request.body.empty()) {
    // The Lease may be lost while connecting, so `may_send` is asked again just before the body
    // goes out. Without its body a write has no effect.
    sent.body.clear();
    sent.content_length_ = request.body.size();
    sent.content_provider_ = [&](size_t offset, size_t size, httplib::DataSink& sink) {
      is_held_back = !request.may_send();
      return !is_held_back && sink.write(request.body.data() + offset, size);
    };
  }
  bool is_ended_by_receiver = false;
  const auto deadline = std::chrono::steady_clock::now() + request.timeout;
  sent.response_handler = [&](const httplib::Response& headers) {
    read_headers(headers, response);
    return true;
  };
  sent.content_receiver = [&](const char* data, size_t size, uint64_t /*offset*/,
                              uint64_t /*total*/) {
    if (receiver && response.ok()) {
      is_ended_by_receiver = !receiver({data, size}, response.protobuf);
    } else {
      response.body.append(data, size);
    }
    return !is_ended_by_receiver && response.body.size() < kMostBodyBytes &&
           std::chrono::steady_clock::now() < deadline;
  };
  http_->set_read_timeout(request.timeout);
  http_->set_write_timeout(request.timeout);

  const std::stop_callback on_stop(stop, [this] { interrupt(); });
  httplib::Response received;
  httplib::Error error = httplib::Error::Success;
  if (http_->send(sent, received, error)) {
    read_headers(received, response);
  } else if (is_held_back) {
    response = {.error = kHeldBack};
  } else if (!is_ended_by_receiver) {
    response = {.error = stop.stop_requested() ? "stopped" : describe(error)};
  }
  return response;
}

}  // namespace platoon::kube
