#pragma once

#include <string>

#include "kubeclient/url.h"
#include "model/result.h"

namespace platoon::serve {

// HOST:PORT, [IPv6]:PORT, or :PORT for every interface. Port 0 takes a free one.
Result<kube::Url> parse_address(const std::string& address);

// A TCP socket that listens.
struct Listener {
  int socket = -1;    // The caller's to close.
  kube::Url address;  // In numbers, with the port that it got.

  // Whether only this machine can connect.
  bool is_loopback() const;
};

[[nodiscard]] Result<Listener> listen_on(const kube::Url& address);

}  // namespace platoon::serve
