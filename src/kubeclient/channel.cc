#include "kubeclient/channel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>

#include <absl/strings/str_cat.h>

#include "model/check.h"

namespace platoon::kube {
namespace {

constexpr long kConnectSeconds = 10;
// The API server closes a connection after 90 idle seconds, and some load balancers after 60.
constexpr long kMostIdleSeconds = 50;
constexpr size_t kMostBodyBytes = size_t{2} << 30;

// What libcurl's callbacks share during one request.
struct Exchange {
  CURL* easy;
  const Request& request;
  const Client::Receiver& receiver;
  Response response;
  int sends = 0;
  bool is_web_page = false;
  bool is_held_back = false;
  bool is_ended_by_receiver = false;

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
int before_send(void* data, char* /*ip*/, char* /*local_ip*/, int /*port*/, int /*local_port*/) {
  Exchange& exchange = *static_cast<Exchange*>(data);
  ++exchange.sends;
  exchange.is_held_back = exchange.request.may_send && !exchange.request.may_send();
  return exchange.is_held_back ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

size_t receive(char* bytes, size_t /*one*/, size_t size, void* data) {
  Exchange& exchange = *static_cast<Exchange*>(data);
  Response& response = exchange.response;
  if (response.status == 0) exchange.read_head();
  if (exchange.receiver && response.ok()) {
    exchange.is_ended_by_receiver = !exchange.receiver({bytes, size}, response.protobuf);
  } else {
    response.body.append(bytes, size);
  }
  return exchange.is_ended_by_receiver || response.body.size() > kMostBodyBytes ? 0 : size;
}

// HTTP/1.1 has no ping, so TCP has to notice a dead peer. With the probes, this takes 25 s.
int limit_silence(void* /*data*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  const int millis = 25'000;
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &millis, sizeof(millis));
  return CURL_SOCKOPT_OK;
}

}  // namespace

Channel::Channel(const Connection& connection, std::shared_ptr<const Credential> credential)
    : connection_(connection), credential_(std::move(credential)) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  multi_.reset(curl_multi_init());
  easy_.reset(curl_easy_init());
  PLATOON_CHECK(started == CURLE_OK && multi_ && easy_);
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
  set(CURLOPT_PREREQFUNCTION, before_send);
  set(CURLOPT_WRITEFUNCTION, receive);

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

Channel::Lines Channel::headers_of(const Request& request) const {
  Lines headers;
  append(headers, "Host: " + connection_.server.host_and_port());
  append(headers, "Expect:");
  append(headers, absl::StrCat("Accept: ", request.accept_protobuf ? kProtobuf.data() : "",
                               request.accept_protobuf ? ", " : "", kJson.data()));
  append(headers, "Content-Type: " + std::string(request.content_type));
  if (connection_.server.tls && !credential_->token.empty())
    append(headers, "Authorization: Bearer " + credential_->token);
  return headers;
}

CURLcode Channel::perform(const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_.get()); });
  curl_multi_add_handle(multi_.get(), easy_.get());
  int count = 0;
  while (curl_multi_perform(multi_.get(), &count) == CURLM_OK && count > 0 &&
         !stop.stop_requested()) {
    curl_multi_poll(multi_.get(), nullptr, 0, 60'000, nullptr);
  }
  const CURLMsg* done = curl_multi_info_read(multi_.get(), &count);
  const CURLcode result = done == nullptr ? CURLE_ABORTED_BY_CALLBACK : done->data.result;
  curl_multi_remove_handle(multi_.get(), easy_.get());
  return result;
}

Response Channel::exchange(const Request& request, const Client::Receiver& receiver,
                           const std::stop_token& stop) {
  Exchange exchange{easy_.get(), request, receiver};
  const Lines headers = headers_of(request);
  const bool reads = request.method == "GET";
  std::array<char, CURL_ERROR_SIZE> details{};
  set(CURLOPT_URL, (base_url_ + request.path).c_str());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  set(CURLOPT_POSTFIELDS, request.body.c_str());
  if (reads) set(CURLOPT_HTTPGET, 1L);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  set(CURLOPT_PREREQDATA, &exchange);
  set(CURLOPT_WRITEDATA, &exchange);
  set(CURLOPT_ERRORBUFFER, details.data());
  const CURLcode result = perform(stop);
  set(CURLOPT_ERRORBUFFER, nullptr);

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
