#include "serve/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <system_error>

#include "model/integer.h"
#include "model/text.h"

namespace platoon::serve {
namespace {

Result<Listener> bind_to(const addrinfo& place) {
  const int fd = socket(place.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return fail(std::generic_category().message(errno));
  const int yes = 1;
  const int no = 0;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (place.ai_family == AF_INET6) setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* bound = reinterpret_cast<sockaddr*>(&storage);
  if (bind(fd, place.ai_addr, place.ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
      getsockname(fd, bound, &size) != 0) {
    const int cause = errno;
    close(fd);
    return fail(std::generic_category().message(cause));
  }
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(bound, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return Listener{fd, {.tls = false, .host = host.data(), .port = std::stoi(port.data())}};
}

Result<Listener> bind_to(const std::string& host, int port) {
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found);
  if (error != 0) return fail(gai_strerror(error));
  const std::shared_ptr<addrinfo> places(found, freeaddrinfo);
  Result<Listener> listener = bind_to(*places);
  for (found = places->ai_next; !listener && found != nullptr; found = found->ai_next)
    listener = bind_to(*found);
  return listener;
}

}  // namespace

Result<kube::Url> parse_address(const std::string& address) {
  const size_t colon = address.rfind(':');
  const int64_t port =
      colon == std::string::npos ? -1 : parse_integer(address.substr(colon + 1)).value_or(-1);
  if (port < 0 || port > 65535) return fail(quote_text(address) + " is not HOST:PORT");
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return kube::Url{.tls = false, .host = host, .port = static_cast<int>(port)};
}

bool Listener::is_loopback() const {
  return address.host == "::1" || address.host.starts_with("127.") ||
         address.host.starts_with("::ffff:127.");
}

Result<Listener> listen_on(const kube::Url& address) {
  Result<Listener> listener = bind_to(address.host.empty() ? "::" : address.host, address.port);
  // The kernel may have no IPv6.
  if (!listener && address.host.empty()) listener = bind_to("0.0.0.0", address.port);
  if (listener) return listener;
  return fail("cannot listen on " + printable(address.host_and_port()) + ": " +
              listener.error().message);
}

}  // namespace platoon::serve
