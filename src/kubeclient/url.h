#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace platoon::kube {

struct Url {
  bool tls = true;
  std::string host;  // An IPv6 address has no brackets.
  int port = 443;
  std::string path;  // Empty, or with a slash at the start and none at the end.
  std::string user;
  std::string password;
  bool is_socks = false;

  std::string host_and_port() const;
  // Without the user and the password.
  std::string text() const;
};

// Reads an http or https URL of RFC 3986 that has no query. The default scheme is https.
std::optional<Url> parse_url(std::string_view text);
// The same for a proxy, which may also be socks5. The default scheme is http.
std::optional<Url> parse_proxy_url(std::string_view text);

// `text` as one segment of a path, or one value of a query.
std::string url_escape(std::string_view text);

// Whether the server is on loopback, or `no_proxy` lists its name, a domain or a CIDR around it.
bool bypasses_proxy(const Url& server, std::string_view no_proxy);

}  // namespace platoon::kube
