#include "kubeclient/secure_http.h"

#include <openssl/err.h>
#include <poll.h>

#include <algorithm>
#include <array>

namespace platoon::kube {
namespace {

// The stream for one request and its answer. Writes are buffered, and sent at the first read.
class BufferedTls final : public httplib::Stream {
 public:
  BufferedTls(int socket, SSL* ssl, int timeout_millis)
      : socket_(socket), ssl_(ssl), timeout_millis_(timeout_millis) {}

  bool is_readable() const override {
    if (!unread_.empty() || SSL_has_pending(ssl_) == 1) return true;
    pollfd wanted{socket_, POLLIN, 0};
    int ready = 0;
    do {
      ready = poll(&wanted, 1, timeout_millis_);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
  }
  bool is_writable() const override { return true; }

  ssize_t read(char* to, size_t size) override {
    if (unread_.empty()) {
      if (!flush()) return -1;
      const int filled = fill();
      if (filled <= 0) return filled;
    }
    const size_t count = unread_.copy(to, size);
    unread_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }

  ssize_t write(const char* from, size_t size) override {
    unsent_.append(from, size);
    return static_cast<ssize_t>(size);
  }

  // Only a server asks for these.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  int socket() const override { return socket_; }

 private:
  bool flush() {
    const std::string request = std::exchange(unsent_, {});
    size_t written = 0;
    return request.empty() || SSL_write_ex(ssl_, request.data(), request.size(), &written) == 1;
  }

  // Returns the bytes read, 0 at the end of the stream, or -1 after an error.
  int fill() {
    while (is_readable()) {
      const int count = SSL_read(ssl_, buffer_.data(), static_cast<int>(buffer_.size()));
      unread_ = {buffer_.data(), static_cast<size_t>(std::max(count, 0))};
      if (count > 0) return count;
      const int error = SSL_get_error(ssl_, count);
      // A record without data, such as a session ticket.
      if (error == SSL_ERROR_WANT_READ && errno != EAGAIN) continue;
      return error == SSL_ERROR_ZERO_RETURN ? 0 : -1;
    }
    return -1;
  }

  int socket_;
  SSL* ssl_;
  int timeout_millis_;
  std::string unsent_;
  std::string_view unread_;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer_;
};

}  // namespace

bool SecureHttp::process_socket(const Socket& socket,
                                std::function<bool(httplib::Stream&)> exchange) {
  // A proxy that refuses the tunnel leaves no session.
  if (socket.ssl == nullptr) return false;
  SSL_set_read_ahead(socket.ssl, 1);
  SSL_clear_mode(socket.ssl, SSL_MODE_AUTO_RETRY);
  BufferedTls stream(socket.sock, socket.ssl,
                     static_cast<int>(read_timeout_sec_ * 1000 + read_timeout_usec_ / 1000));
  if (exchange(stream)) return true;
  ERR_clear_error();
  return false;
}

}  // namespace platoon::kube
