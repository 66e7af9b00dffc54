#pragma once

#include <functional>
#include <future>
#include <string>

namespace platoon::test {

// Carries one TCP connection from a loopback address to a port of 127.0.0.1.
class Relay {
 public:
  struct Options {
    bool is_ipv6 = false;
    // Expects an HTTP CONNECT first, and ignores the target that it names.
    bool is_proxy = false;
    // Runs once the client has connected, before any byte is carried.
    std::function<void()> on_accept = [] {};
  };

  Relay(int to_port, Options options);
  // Waits for the client to hang up.
  ~Relay();

  // 0 if the system lacks the address.
  int port() const { return port_; }
  // The CONNECT with its headers. Waits for the client to hang up.
  std::string greeting() { return served_.get(); }

 private:
  std::string serve(int to_port, const Options& options) const;

  int listener_;
  int port_ = 0;
  std::future<std::string> served_;
};

}  // namespace platoon::test
