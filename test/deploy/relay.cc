#include "deploy/relay.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace platoon::test {
namespace {

sockaddr_in loopback(int port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}; }

template <class Address>
bool listen_on(int socket, Address& address) {
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  return bind(socket, generic, size) == 0 && listen(socket, 1) == 0 &&
         getsockname(socket, generic, &size) == 0;
}

void carry(int one, int other) {
  std::array<pollfd, 2> ends = {{{one, POLLIN, 0}, {other, POLLIN, 0}}};
  std::array<char, 4096> buffer{};
  while (poll(ends.data(), ends.size(), -1) > 0) {
    const size_t from = ends[0].revents != 0 ? 0 : 1;
    const ssize_t size = read(ends[from].fd, buffer.data(), buffer.size());
    if (size <= 0 || send(ends[1 - from].fd, buffer.data(), size, MSG_NOSIGNAL) != size) return;
  }
}

}  // namespace

Relay::Relay(int to_port, Options options)
    : listener_(socket(options.is_ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in four = loopback(0);
  sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
  if (options.is_ipv6 ? !listen_on(listener_, six) : !listen_on(listener_, four)) return;
  port_ = ntohs(options.is_ipv6 ? six.sin6_port : four.sin_port);
  served_ = std::async(std::launch::async, &Relay::serve, this, to_port, std::move(options));
}

Relay::~Relay() {
  shutdown(listener_, SHUT_RDWR);
  served_ = {};
  close(listener_);
}

std::string Relay::serve(int to_port, const Options& options) const {
  pollfd waiting = {listener_, POLLIN, 0};
  const int client =
      poll(&waiting, 1, 60'000) > 0 ? accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC) : -1;
  if (client < 0) return "";
  options.on_accept();
  std::string greeting;
  if (options.is_proxy) {
    for (char c = 0; !greeting.ends_with("\r\n\r\n") && read(client, &c, 1) == 1;) greeting += c;
    const std::string answer = "HTTP/1.1 200 OK\r\n\r\n";
    send(client, answer.data(), answer.size(), MSG_NOSIGNAL);
  }
  const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback(to_port);
  if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    carry(client, server);
  close(server);
  close(client);
  return greeting;
}

}  // namespace platoon::test
