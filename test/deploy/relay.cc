#include "deploy/relay.h"

#include <netinet/in.h>
#include <openssl/ssl.h>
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

using Stream = std::unique_ptr<BIO, decltype(&BIO_free_all)>;

Stream stream_on(int socket, const Relay::Options& options) {
  BIO* stream = BIO_new_socket(socket, BIO_CLOSE);
  if (!options.certificate.empty()) {
    SSL_CTX* context = SSL_CTX_new(TLS_server_method());
    SSL_CTX_use_certificate_chain_file(context, options.certificate.c_str());
    SSL_CTX_use_PrivateKey_file(context, options.key.c_str(), SSL_FILETYPE_PEM);
    stream = BIO_push(BIO_new_ssl(context, /*client=*/0), stream);
    SSL_CTX_free(context);
  }
  return {stream, BIO_free_all};
}

// Short if the client hangs up.
std::string take(BIO* from, size_t size) {
  std::string text;
  for (char c = 0; text.size() < size && BIO_read(from, &c, 1) == 1;) text += c;
  return text;
}

// As many bytes as the next one says.
std::string take_counted(BIO* from) { return take(from, static_cast<uint8_t>(take(from, 1)[0])); }

bool put(BIO* to, std::string_view text) {
  return BIO_write(to, text.data(), static_cast<int>(text.size())) == std::ssize(text);
}

// It answers as Squid and tinyproxy do.
std::string greet_by_http(BIO* client) {
  std::string greeting;
  for (std::string c = " "; !c.empty() && !greeting.ends_with("\r\n\r\n"); greeting += c)
    c = take(client, 1);
  put(client, "HTTP/1.0 200 Connection Established\r\n\r\n");
  return greeting;
}

// RFC 1928 and 1929, with a login and for a host name. Returns "USER:PASSWORD@HOST".
std::string greet_by_socks(BIO* client) {
  using namespace std::string_view_literals;
  take(client, 1);
  take_counted(client);
  put(client, "\5\2");
  take(client, 1);
  std::string greeting = take_counted(client) + ':';
  greeting += take_counted(client) + '@';
  put(client, "\1\0"sv);
  take(client, 4);
  greeting += take_counted(client);
  take(client, 2);
  put(client, "\5\0\0\1\0\0\0\0\0\0"sv);
  return greeting;
}

void carry(const std::array<BIO*, 2>& streams) {
  std::array<pollfd, 2> ends{};
  for (const size_t i : {0, 1})
    ends[i] = {static_cast<int>(BIO_get_fd(streams[i], nullptr)), POLLIN, 0};
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer{};
  while (poll(ends.data(), ends.size(), -1) > 0) {
    const size_t from = ends[0].revents != 0 ? 0 : 1;
    const int size = BIO_read(streams[from], buffer.data(), static_cast<int>(buffer.size()));
    if (size <= 0 || !put(streams[1 - from], {buffer.data(), static_cast<size_t>(size)})) return;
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
  const Stream near = stream_on(client, options);
  std::string greeting;
  if (options.kind == Kind::kHttpProxy) greeting = greet_by_http(near.get());
  if (options.kind == Kind::kSocksProxy) greeting = greet_by_socks(near.get());
  const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const Stream far = stream_on(server, {});
  const sockaddr_in address = loopback(to_port);
  if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
    carry({near.get(), far.get()});
  return greeting;
}

}  // namespace platoon::test
