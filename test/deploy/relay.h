#pragma once

#include <functional>
#include <future>
#include <string>

namespace platoon::test {

// Carries one TCP connection from a loopback address to a port of 127.0.0.1.
class Relay {
 public:
  // A proxy ignores the target that it is asked for.
  enum class Kind { kPlain, kHttpProxy, kSocksProxy };

  struct Options {
    bool is_ipv6 = false;
    Kind kind = Kind::kPlain;
    // If these files are given, the client speaks TLS to the relay.
    std::string certificate;
    std::string key;
    // Runs once the client has connected, before any byte is carried.
    std::function<void()> on_accept = [] {};
  };

  Relay(int to_port, Options options);
  // Waits for the client to hang up.
  ~Relay();

  // 0 if the system lacks the address.
  int port() const { return port_; }
  // What the client has said to a proxy. Waits for the client to hang up.
  std::string greeting() { return served_.get(); }

 private:
  std::string serve(int to_port, const Options& options) const;

  int listener_;
  int port_ = 0;
  std::future<std::string> served_;
};

}  // namespace platoon::test
