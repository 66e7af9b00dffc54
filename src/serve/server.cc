#include "serve/server.h"

#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_map>

#include <absl/strings/ascii.h>

#include "model/integer.h"

namespace platoon::serve {
namespace {

// Longer than the usual time between two scrapes.
constexpr unsigned kIdleSeconds = 90;
constexpr const char* kTlsVersions = "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2";

using TlsCredentials = std::shared_ptr<gnutls_certificate_credentials_st>;

Result<TlsCredentials> credentials_of(KeyPair pair) {
  const auto datum = [](std::string& text) {
    return gnutls_datum_t{reinterpret_cast<unsigned char*>(text.data()),
                          static_cast<unsigned>(text.size())};
  };
  const gnutls_datum_t certificates = datum(pair.certificates);
  const gnutls_datum_t key = datum(pair.key);
  gnutls_certificate_credentials_t made = nullptr;
  int error = gnutls_certificate_allocate_credentials(&made);
  if (error < 0) return fail(gnutls_strerror(error));
  TlsCredentials credentials(made, gnutls_certificate_free_credentials);
  error = gnutls_certificate_set_x509_key_mem(made, &certificates, &key, GNUTLS_X509_FMT_PEM);
  if (error < 0) return fail(gnutls_strerror(error));
  return credentials;
}

// Null without TLS.
gnutls_session_t session_of(MHD_Connection* connection) {
  const auto* info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
  return info == nullptr ? nullptr : static_cast<gnutls_session_t>(info->tls_session);
}

std::string host_of(MHD_Connection* connection) {
  const sockaddr* peer =
      MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(peer, peer->sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in),
              host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

Request read_request(MHD_Connection* connection, const char* method, const char* path) {
  Request request{method, path};
  MHD_get_connection_values(
      connection, static_cast<MHD_ValueKind>(MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND),
      [](void* into, MHD_ValueKind kind, const char* name, const char* value) {
        auto& read = *static_cast<Request*>(into);
        if (kind == MHD_HEADER_KIND) {
          read.headers.emplace(absl::AsciiStrToLower(name), value);
        } else {
          read.query.emplace(name, value == nullptr ? "" : value);
        }
        return MHD_YES;
      },
      &request);
  if (gnutls_session_t session = session_of(connection)) {
    unsigned count = 0;
    const gnutls_datum_t* chain = gnutls_certificate_get_peers(session, &count);
    for (unsigned i = 0; i < count; ++i)
      request.certificates.emplace_back(reinterpret_cast<char*>(chain[i].data), chain[i].size);
  }
  return request;
}

MHD_Result reply(MHD_Connection* connection, Response response) {
  MHD_Response* made = MHD_create_response_from_buffer(response.body.size(), response.body.data(),
                                                       MHD_RESPMEM_MUST_COPY);
  if (made == nullptr) return MHD_NO;
  MHD_add_response_header(made, "Content-Type", response.content_type.c_str());
  MHD_add_response_header(made, "X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers)
    MHD_add_response_header(made, name.c_str(), value.c_str());
  const MHD_Result result = MHD_queue_response(connection, response.status, made);
  MHD_destroy_response(made);
  return result;
}

}  // namespace

class Server::State {
 public:
  explicit State(Handlers handlers) : handlers_(std::move(handlers)) {
    for (std::jthread& worker : workers_)
      worker = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }

  // The library must not be stopped while a connection is with a worker.
  ~State() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    for (std::jthread& worker : workers_) worker.request_stop();
    for (std::jthread& worker : workers_) worker.join();
    if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
  }

  bool start(int socket, std::optional<KeyPair> pair) {
    std::vector<MHD_OptionItem> options = {
        {MHD_OPTION_LISTEN_SOCKET, socket},
        // The library stops accepting at its limit, so that leaves room for those being closed.
        {MHD_OPTION_CONNECTION_LIMIT, kMostConnections + 8},
        {MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds}};
    if (pair) {
      options.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, pair->certificates.data()});
      options.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, pair->key.data()});
      options.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, const_cast<char*>(kTlsVersions)});
    }
    options.push_back({MHD_OPTION_END});
    daemon_ = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (pair ? MHD_USE_TLS : 0), 0,
        nullptr, nullptr, on_request, this, MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
        MHD_OPTION_ARRAY, options.data(), MHD_OPTION_END);
    return daemon_ != nullptr;
  }

  void set_credentials(TlsCredentials credentials) {
    const std::lock_guard lock(mutex_);
    credentials_ = std::move(credentials);
  }

 private:
  struct Peer {
    std::string host;
    TlsCredentials credentials;  // They must outlive the session.
    uint64_t since = 0;          // The turn of its last request, or of its arrival.
    bool is_dropped = false;
    std::string body;  // As much of it as has come.
    // Set while the request is with a worker, which fills it in.
    std::shared_ptr<Response> awaited;
  };

  struct Job {
    MHD_Connection* connection;
    Request request;
    std::shared_ptr<Response> response;
  };

  static void on_connection(void* state, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode code) {
    auto& self = *static_cast<State*>(state);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      self.welcome(connection);
    } else {
      self.peers_.erase(connection);
    }
  }

  // Called after the headers, for each piece of a body, at the end, and after a worker's answer.
  static MHD_Result on_request(void* state, MHD_Connection* connection, const char* path,
                               const char* method, const char* /*version*/, const char* body,
                               size_t* body_size, void** context) {
    auto& self = *static_cast<State*>(state);
    if (std::exchange(*context, state) == nullptr) return self.begin(connection, method);
    if (*body_size == 0) return self.answer(connection, method, path);
    std::string& whole = self.peers_.at(connection).body;
    if (method != std::string_view("POST") ||
        whole.size() + *body_size > self.handlers_.most_body_bytes)
      return MHD_NO;
    whole.append(body, std::exchange(*body_size, 0));
    return MHD_YES;
  }

  // Only a refusal is sent here: an answer before the request's end closes the connection.
  MHD_Result begin(MHD_Connection* connection, std::string_view method) const {
    if (method == "GET" || method == "HEAD") return MHD_YES;
    const size_t most = handlers_.most_body_bytes;
    if (method != "POST" || most == 0) {
      const std::string allowed = most == 0 ? "GET, HEAD" : "GET, HEAD, POST";
      return reply(connection, {.status = 405,
                                .body = "only these are served: " + allowed + '\n',
                                .headers = {{"Allow", allowed}}});
    }
    const char* length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    if (length == nullptr || parse_integer(length).value_or(0) <= static_cast<int64_t>(most))
      return MHD_YES;
    return reply(connection, {413, "a body may have " + std::to_string(most) + " bytes\n"});
  }

  void welcome(MHD_Connection* connection) {
    Peer& peer = peers_[connection] = {.host = host_of(connection), .since = ++turn_};
    if (gnutls_session_t session = session_of(connection)) {
      const std::lock_guard lock(mutex_);
      peer.credentials = credentials_;
      gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, peer.credentials.get());
      gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUEST);
    }
    if (peers_.size() > kMostConnections) drop_one();
  }

  void drop_one() {
    static_assert(kMostWaiting + kWorkers < kMostConnections);
    std::unordered_map<std::string_view, int> held;
    for (const auto& [connection, peer] : peers_) ++held[peer.host];
    const auto claim_to_stay = [&held](const auto& entry) {
      const Peer& peer = entry.second;
      return std::tuple(peer.is_dropped || peer.awaited, -held[peer.host], peer.since);
    };
    auto& [connection, peer] = *std::ranges::min_element(peers_, {}, claim_to_stay);
    peer.is_dropped = true;
    // The library then sees the connection's end, and closes it.
    shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
  }

  MHD_Result answer(MHD_Connection* connection, const char* method, const char* path) {
    Peer& peer = peers_.at(connection);
    peer.since = ++turn_;
    if (peer.awaited) return reply(connection, std::move(*std::exchange(peer.awaited, nullptr)));
    Request request = read_request(connection, method, path);
    request.body = std::exchange(peer.body, {});
    if (handlers_.at_once) {
      if (std::optional<Response> response = handlers_.at_once(request))
        return reply(connection, *std::move(response));
    }
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return MHD_NO;
    if (jobs_.size() >= kMostWaiting) return reply(connection, {429, "too many requests\n"});
    peer.awaited = std::make_shared<Response>(Response{503, "the server is stopping\n"});
    MHD_suspend_connection(connection);
    jobs_.push_back({connection, std::move(request), peer.awaited});
    has_job_.notify_one();
    return MHD_YES;
  }

  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_job_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
      const Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      if (!stop.stop_requested()) *job.response = handlers_.on_worker(job.request, stop);
      MHD_resume_connection(job.connection);
      lock.lock();
    }
  }

  Handlers handlers_;
  MHD_Daemon* daemon_ = nullptr;

  // Only for the library's thread.
  std::unordered_map<MHD_Connection*, Peer> peers_;
  uint64_t turn_ = 0;

  std::mutex mutex_;
  std::condition_variable_any has_job_;
  std::deque<Job> jobs_;
  TlsCredentials credentials_;
  bool is_stopping_ = false;

  std::array<std::jthread, kWorkers> workers_;
};

Result<void> check_key_pair(const KeyPair& pair) {
  return credentials_of(pair).map([](const TlsCredentials& /*usable*/) {});
}

Server::Server(Handlers handlers) : state_(std::make_unique<State>(std::move(handlers))) {}

Server::~Server() = default;

Result<std::unique_ptr<Server>> Server::start(const Listener& listener, Handlers handlers,
                                              const std::optional<KeyPair>& pair) {
  std::unique_ptr<Server> server(new Server(std::move(handlers)));
  if (pair) {
    if (const Result<void> set = server->set_key_pair(*pair); !set) return fail(set.error());
  }
  if (!server->state_->start(listener.socket, pair))
    return fail("cannot serve on " + listener.address.host_and_port());
  return server;
}

Result<void> Server::set_key_pair(const KeyPair& pair) {
  return credentials_of(pair).map(
      [this](TlsCredentials credentials) { state_->set_credentials(std::move(credentials)); });
}

}  // namespace platoon::serve
