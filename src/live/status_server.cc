#include "live/status_server.h"

#include <httplib.h>
#include <spdlog/spdlog.h>

#include "model/integer.h"
#include "model/text.h"

namespace platoon {
namespace {

httplib::Server::Handler probe(std::function<bool()> passes, const char* complaint) {
  return [passes = std::move(passes), complaint](const httplib::Request& /*request*/,
                                                 httplib::Response& response) {
    response.status = passes() ? 200 : 503;
    response.set_content(response.status == 200 ? "ok" : complaint, "text/plain");
  };
}

}  // namespace

Result<kube::Url> parse_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  const int64_t port =
      colon == std::string::npos ? -1 : parse_integer(address.substr(colon + 1)).value_or(-1);
  if (port < 0 || port > 65535)
    return fail("--listen: " + quote_text(address) + " is not HOST:PORT");
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return kube::Url{.tls = false, .host = host, .port = static_cast<int>(port)};
}

StatusServer::StatusServer(Routes routes) : server_(std::make_unique<httplib::Server>()) {
  server_->new_task_queue = [] { return new httplib::ThreadPool(4); };
  server_->set_keep_alive_max_count(1);
  server_->set_keep_alive_timeout(1);
  server_->set_read_timeout(2);
  server_->set_payload_max_length(1024);
  // The library's default lets two processes share a port.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  for (const char* path : {"/healthz", "/livez"}) {
    server_->Get(path, probe(routes.is_alive, "the scheduling loop is stuck"));
  }
  server_->Get("/readyz", probe(routes.is_ready, "the first lists are not complete"));
  server_->Get("/shadow", [shadow = std::move(routes.shadow)](const httplib::Request& /*request*/,
                                                              httplib::Response& response) {
    response.set_content(shadow(), "application/json");
  });
  server_->Get("/metrics", [metrics = std::move(routes.metrics)](
                               const httplib::Request& /*request*/, httplib::Response& response) {
    response.set_content(metrics(), "text/plain; version=0.0.4; charset=utf-8");
  });
}

StatusServer::~StatusServer() {
  if (!thread_.joinable()) return;
  server_->stop();
  thread_.join();
}

Result<void> StatusServer::listen(kube::Url address) {
  const auto bind = [&](const std::string& host) {
    int port = address.port;
    if (port == 0) {
      port = server_->bind_to_any_port(host);
    } else if (!server_->bind_to_port(host, port)) {
      return false;
    }
    if (port < 0) return false;
    address.host = host;
    address.port = port;
    return true;
  };
  if (address.host.empty() ? !bind("::") && !bind("0.0.0.0") : !bind(address.host)) {
    return fail("cannot listen on " + printable(address.host_and_port()) +
                ": the port is taken, or the address is not this machine's");
  }
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  // stop() does nothing to a server that is not running yet.
  while (!server_->is_running()) std::this_thread::yield();
  spdlog::info("listening on {}", address.host_and_port());
  return {};
}

}  // namespace platoon
