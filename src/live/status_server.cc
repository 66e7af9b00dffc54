#include "live/status_server.h"

#include <spdlog/spdlog.h>

#include "model/text.h"

namespace platoon {

Result<void> StatusServer::configure(const Options& options, const kube::Connection& connection) {
  options_ = options;
  const char* fallback = connection.in_cluster ? ":10261" : "127.0.0.1:10261";
  const auto address = serve::parse_address(options.listen.empty() ? fallback : options.listen);
  if (!address) return fail("--listen: " + address.error().message);
  address_ = *address;
  if (options.secure_listen.empty()) return {};

  const auto secure_address = serve::parse_address(options.secure_listen);
  if (!secure_address) return fail("--secure-listen: " + secure_address.error().message);
  secure_address_ = *secure_address;
  const auto pair = options.tls_cert_file.empty() ? serve::self_signed_pair() : read_key_pair();
  if (!pair) return fail(pair.error());
  key_pair_ = *pair;
  auto client = kube::Client::create(connection, serve::Gatekeeper::kRateLimit);
  if (!client) return fail(client.error());
  gatekeeper_ = std::make_unique<serve::Gatekeeper>(*std::move(client));
  return {};
}

Result<void> StatusServer::listen() {
  auto plain = start(address_, false);
  if (!plain) return fail(plain.error());
  plain_ = *std::move(plain);
  if (!gatekeeper_) return {};

  auto secure = start(secure_address_, true);
  if (!secure) return fail(secure.error());
  secure_ = *std::move(secure);
  if (!options_.tls_cert_file.empty())
    follower_ = std::jthread([this](const std::stop_token& stop) { follow_key_pair(stop); });
  return {};
}

Result<std::unique_ptr<serve::Server>> StatusServer::start(const kube::Url& address,
                                                           bool is_secure) {
  const Result<serve::Listener> listener = serve::listen_on(address);
  if (!listener) return fail(listener.error());
  // The client's address would prove nothing: a mesh's sidecar passes strangers on from loopback.
  const Audience audience = is_secure                 ? Audience::kAuthorized
                            : listener->is_loopback() ? Audience::kThisMachine
                                                      : Audience::kNobody;
  spdlog::info("listening {}on {}{}", is_secure ? "with TLS " : "",
               listener->address.host_and_port(),
               audience == Audience::kNobody ? " for health checks only" : "");
  return serve::Server::start(
      *listener,
      {[this](const serve::Request& request) { return health(request); },
       [this, audience](const serve::Request& request, const std::stop_token& stop) {
         return details(request, audience, stop);
       }},
      is_secure ? std::optional(key_pair_) : std::nullopt);
}

std::optional<serve::Response> StatusServer::health(const serve::Request& request) const {
  const auto verdict = [](bool passes, const char* complaint) {
    return passes ? serve::Response{200, "ok"} : serve::Response{503, complaint};
  };
  if (request.path == "/healthz" || request.path == "/livez")
    return verdict(routes_.is_alive(), "the scheduling loop is stuck");
  if (request.path == "/readyz")
    return verdict(routes_.is_ready(), "the first lists are not complete");
  return std::nullopt;
}

serve::Response StatusServer::details(const serve::Request& request, Audience audience,
                                      const std::stop_token& stop) const {
  if (request.path != "/metrics" && request.path != "/shadow") return {404, "not found\n"};
  if (audience == Audience::kNobody) return {404, "this is served on --secure-listen\n"};
  if (audience == Audience::kAuthorized) {
    if (std::optional<serve::Response> refusal = gatekeeper_->refusal(request, stop))
      return *std::move(refusal);
  }
  if (request.path == "/shadow") return {200, routes_.shadow(), "application/json"};
  return {200, routes_.metrics(), "text/plain; version=0.0.4; charset=utf-8"};
}

Result<serve::KeyPair> StatusServer::read_key_pair() const {
  const Result<std::string> certificates = kube::read_small_file(options_.tls_cert_file);
  if (!certificates) return fail("--tls-cert-file: " + certificates.error().message);
  const Result<std::string> key = kube::read_small_file(options_.tls_private_key_file);
  if (!key) return fail("--tls-private-key-file: " + key.error().message);
  serve::KeyPair pair{*certificates, *key};
  if (pair == key_pair_ && !pair.key.empty()) return pair;
  if (const Result<void> usable = serve::check_key_pair(pair); !usable) {
    return fail(printable(options_.tls_cert_file) + " and " +
                printable(options_.tls_private_key_file) +
                " are not a certificate and its key in PEM: " + usable.error().message);
  }
  return pair;
}

void StatusServer::follow_key_pair(const std::stop_token& stop) {
  for (std::string last_problem; kube::sleep_for(std::chrono::seconds(1), stop);) {
    const Result<void> taken =
        read_key_pair().and_then([this](const serve::KeyPair& pair) -> Result<void> {
          if (pair == key_pair_) return {};
          key_pair_ = pair;
          return secure_->set_key_pair(pair).map([] { spdlog::info("reloaded the certificate"); });
        });
    const std::string problem = taken ? "" : taken.error().message;
    if (!taken && problem != last_problem)
      spdlog::warn("keeping the last good certificate: {}", problem);
    last_problem = problem;
  }
}

}  // namespace platoon
