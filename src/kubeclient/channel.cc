#include "kubeclient/channel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>

#include <absl/strings/str_cat.h>

#include "model/check.h"

namespace platoon::kube {
namespace {

constexpr long kConnectSeconds = 10;
// The API server closes a connection after 90 idle seconds, and some load balancers after 60.
constexpr long kMostIdleSeconds = 50;
constexpr size_t kMostBodyBytes = size_t{2} << 30;
constexpr std::chrono::milliseconds kLongestPoll(60'000);

// HTTP/1.1 has no ping, so TCP has to notice a dead peer. With the probes, this takes 25 s.
int limit_silence(void* /*data*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  const int millis = 25'000;
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &millis, sizeof(millis));
  return CURL_SOCKOPT_OK;
}

}  // namespace

// What libcurl's callbacks share during one request.
struct Channel::Exchange {
  CURL* easy;
  const Request& request;
  const Client::Receiver* receiver;  // Null if the body is kept.
  Response response;
  int sends = 0;
  bool is_web_page = false;
  bool is_held_back = false;
  bool is_ended_by_receiver = false;
  std::array<char, CURL_ERROR_SIZE> details{};

  static int before_send(void* data, char* ip, char* local_ip, int port, int local_port);
  static size_t receive(char* bytes, size_t one, size_t size, void* data);

  void read_head() {
    long status = 0;
    const char* type = nullptr;
    curl_off_t wait = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy, CURLINFO_CONTENT_TYPE, &type);
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &wait);
    response.status = static_cast<int>(status);
    response.protobuf = type != nullptr && std::string_view(type).starts_with(kProtobuf);
    is_web_page = type != nullptr && std::string_view(type).starts_with("text/html");
    if (wait > 0) response.retry_after = std::chrono::seconds(wait);
  }
};

// The Lease may be lost while connecting, so `may_send` is asked again once that is done.
int Channel::Exchange::before_send(void* data, char* /*ip*/, char* /*local_ip*/, int /*port*/,
                                   int /*local_port*/) {
  Exchange& exchange = *static_cast<Exchange*>(data);
  ++exchange.sends;
  exchange.is_held_back = exchange.request.may_send && !exchange.request.may_send();
  return exchange.is_held_back ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

size_t Channel::Exchange::receive(char* bytes, size_t /*one*/, size_t size, void* data) {
  Exchange& exchange = *static_cast<Exchange*>(data);
  Response& response = exchange.response;
  if (response.status == 0) exchange.read_head();
  if (exchange.receiver != nullptr && response.ok()) {
    exchange.is_ended_by_receiver = !(*exchange.receiver)({bytes, size}, response.protobuf);
  } else {
    response.body.append(bytes, size);
  }
  return exchange.is_ended_by_receiver || response.body.size() > kMostBodyBytes ? 0 : size;
}

Channel::Channel(const Connection& connection, std::shared_ptr<const Credential> credential)
    : connection_(connection), credential_(std::move(credential)) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  multi_.reset(curl_multi_init());
  easy_.reset(curl_easy_init());
  PLATOON_CHECK(started == CURLE_OK && multi_ && easy_);
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, note_socket);
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  set(CURLOPT_UPLOAD_BUFFERSIZE, 16L << 10);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_USERAGENT, "platoon/" PLATOON_VERSION);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_MAXAGE_CONN, kMostIdleSeconds);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, 10L);
  set(CURLOPT_TCP_KEEPINTVL, 5L);
  set(CURLOPT_SOCKOPTFUNCTION, limit_silence);
  set(CURLOPT_PREREQFUNCTION, Exchange::before_send);
  set(CURLOPT_WRITEFUNCTION, Exchange::receive);

  // libcurl verifies the name in the URL, so that has the one to expect, and the route the host.
  Url named = connection.server;
  if (named.tls && !connection.tls_server_name.empty()) {
    named.host = connection.tls_server_name;
    append(route_, "::" + connection.server.host_and_port());
    set(CURLOPT_CONNECT_TO, route_.get());
  }
  base_url_ = named.text();
  set_up_tls();
  set_up_proxy();
}

Channel::~Channel() = default;

void Channel::append(Lines& lines, const std::string& line) {
  lines.reset(curl_slist_append(lines.release(), line.c_str()));
}

void Channel::set_pem(CURLoption option, const std::string& pem) {
  curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_NOCOPY};
  if (!pem.empty()) set(option, &blob);
}

void Channel::set_up_tls() {
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_SSL_VERIFYPEER, connection_.insecure ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, connection_.insecure ? 0L : 2L);
  if (!credential_->ca_pem.empty()) {
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
  }
  set_pem(CURLOPT_CAINFO_BLOB, credential_->ca_pem);
  set_pem(CURLOPT_SSLCERT_BLOB, credential_->certificate_pem);
  set_pem(CURLOPT_SSLKEY_BLOB, credential_->key_pem);
}

// The Connection has settled which proxy applies, so libcurl must not ask the environment.
void Channel::set_up_proxy() {
  const std::optional<Url>& proxy = connection_.proxy;
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_PROXY, proxy ? proxy->text().c_str() : "");
  if (!proxy) return;
  if (!proxy->user.empty()) {
    set(CURLOPT_PROXYUSERNAME, proxy->user.c_str());
    set(CURLOPT_PROXYPASSWORD, proxy->password.c_str());
  }
  // As in client-go, the cluster's TLS settings hold for an https proxy too.
  set(CURLOPT_PROXY_SSL_VERIFYPEER, connection_.insecure ? 0L : 1L);
  set(CURLOPT_PROXY_SSL_VERIFYHOST, connection_.insecure ? 0L : 2L);
  set_pem(CURLOPT_PROXY_CAINFO_BLOB, credential_->ca_pem);
  set_pem(CURLOPT_PROXY_SSLCERT_BLOB, credential_->certificate_pem);
  set_pem(CURLOPT_PROXY_SSLKEY_BLOB, credential_->key_pem);
}

void Channel::set_headers(const Request& request) {
  if (headers_ && headers_for_.first == request.content_type &&
      headers_for_.second == request.accept_protobuf)
    return;
  headers_for_ = {std::string(request.content_type), request.accept_protobuf};
  Lines headers;
  append(headers, "Host: " + connection_.server.host_and_port());
  append(headers, "Expect:");
  append(headers, absl::StrCat("Accept: ", request.accept_protobuf ? kProtobuf.data() : "",
                               request.accept_protobuf ? ", " : "", kJson.data()));
  append(headers, "Content-Type: " + std::string(request.content_type));
  if (connection_.server.tls && !credential_->token.empty())
    append(headers, "Authorization: Bearer " + credential_->token);
  set(CURLOPT_HTTPHEADER, headers.get());
  headers_ = std::move(headers);
}

void Channel::prepare(const Request& request, const Client::Receiver* receiver) {
  exchange_ = std::make_unique<Exchange>(Exchange{easy_.get(), request, receiver});
  set_headers(request);
  set(CURLOPT_URL, (base_url_ + request.path).c_str());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  set(CURLOPT_POSTFIELDS, request.body.c_str());
  if (request.method == "GET") set(CURLOPT_HTTPGET, 1L);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  set(CURLOPT_PREREQDATA, exchange_.get());
  set(CURLOPT_WRITEDATA, exchange_.get());
  set(CURLOPT_ERRORBUFFER, exchange_->details.data());
  curl_multi_add_handle(multi_.get(), easy_.get());
}

Response Channel::exchange(const Request& request, const Client::Receiver& receiver,
                           const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_.get()); });
  prepare(request, receiver ? &receiver : nullptr);
  while (curl_multi_perform(multi_.get(), &running_) == CURLM_OK && running_ > 0 &&
         !stop.stop_requested()) {
    if (request.caught_up) {
      int ready = 0;
      curl_multi_poll(multi_.get(), nullptr, 0, 0, &ready);
      if (ready > 0 || !sleep_for(request.caught_up(), stop)) continue;
    }
    curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(kLongestPoll.count()), nullptr);
  }
  return end(stop);
}

int Channel::note_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* channel,
                         void* /*unused*/) {
  std::vector<pollfd>& sockets = static_cast<Channel*>(channel)->sockets_;
  std::erase_if(sockets, [&](const pollfd& known) { return known.fd == socket; });
  if (wanted == CURL_POLL_REMOVE) return 0;
  const int events =
      ((wanted & CURL_POLL_IN) != 0 ? POLLIN : 0) | ((wanted & CURL_POLL_OUT) != 0 ? POLLOUT : 0);
  sockets.push_back({socket, static_cast<short>(events)});
  return 0;
}

void Channel::begin(const Request& request) {
  prepare(request, nullptr);
  curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running_);
}

std::chrono::milliseconds Channel::patience() const {
  long millis = 0;
  curl_multi_timeout(multi_.get(), &millis);
  return millis < 0 ? kLongestPoll : std::chrono::milliseconds(millis);
}

void Channel::advance(std::span<const pollfd> polled) {
  bool has_acted = false;
  for (const pollfd& socket : polled) {
    if (socket.revents == 0) continue;
    // After an error or a hang-up, libcurl has to look for itself.
    const int ready = socket.revents == POLLIN ? CURL_CSELECT_IN : 0;
    curl_multi_socket_action(multi_.get(), socket.fd, ready, &running_);
    has_acted = true;
  }
  if (!has_acted) curl_multi_socket_action(multi_.get(), CURL_SOCKET_TIMEOUT, 0, &running_);
}

Response Channel::end(const std::stop_token& stop) {
  int left = 0;
  const CURLMsg* done = curl_multi_info_read(multi_.get(), &left);
  const CURLcode result = done == nullptr ? CURLE_ABORTED_BY_CALLBACK : done->data.result;
  curl_multi_remove_handle(multi_.get(), easy_.get());
  set(CURLOPT_ERRORBUFFER, nullptr);
  const std::unique_ptr<Exchange> ended = std::move(exchange_);
  Exchange& exchange = *ended;
  const auto& details = exchange.details;
  const bool reads = exchange.request.method == "GET";

  if (exchange.is_held_back) return {.error = kHeldBack};
  if (result != CURLE_OK && !exchange.is_ended_by_receiver) {
    if (stop.stop_requested()) return {.error = "stopped"};
    // The details of these two have a duration in them, so each would be logged as news.
    const bool is_plain =
        result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT || details[0] == '\0';
    return {.error = is_plain ? curl_easy_strerror(result) : details.data()};
  }
  exchange.read_head();
  // A gateway's login page comes with 200.
  if (exchange.is_web_page && !reads && exchange.response.status < 400)
    return {.error = "the answer is a web page, so it is not from an API server"};
  // libcurl sends again if a connection that it had kept dies without an answer. The first try may
  // have taken effect, so a refusal of the second proves nothing.
  if (exchange.sends > 1 && !reads && !exchange.response.ok())
    return {.error = "the connection was lost"};
  return std::move(exchange.response);
}

}  // namespace platoon::kube
