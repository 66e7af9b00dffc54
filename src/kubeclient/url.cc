#include "kubeclient/url.h"

#include <arpa/inet.h>
#include <uriparser/Uri.h>

#include <algorithm>
#include <array>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace platoon::kube {
namespace {

// A port, or the length of a CIDR's prefix.
std::optional<int> small_number(const std::string& text) {
  uint32_t value = 0;
  if (!absl::SimpleAtoi(text, &value) || value > 65535) return std::nullopt;
  return static_cast<int>(value);
}

std::string text_in(const UriTextRangeA& range) { return {range.first, range.afterLast}; }

std::string unescape(std::string text) {
  text.resize(uriUnescapeInPlaceA(text.data()) - text.data());
  return text;
}

// An IP address as a text of ones and zeros, so that a CIDR is a prefix. Empty for a host name.
std::string address_bits(const std::string& host) {
  std::array<uint8_t, 16> bytes{};
  const bool is_v6 = host.find(':') != std::string::npos;
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return "";
  std::string bits;
  for (int i = 0; i < (is_v6 ? 16 : 4); ++i) bits += fmt::format("{:08b}", bytes[i]);
  return bits;
}

// Whether one entry of NO_PROXY applies to the server.
bool covers(const std::string& entry, const Url& server) {
  const std::string host = absl::AsciiStrToLower(server.host);
  if (const size_t slash = entry.find('/'); slash != std::string::npos) {
    const std::string network = address_bits(entry.substr(0, slash));
    const std::string address = address_bits(host);
    const std::optional<int> length = small_number(entry.substr(slash + 1));
    return length && !network.empty() && network.size() == address.size() &&
           address.starts_with(network.substr(0, *length));
  }
  if (entry == "*" || entry == host || entry == server.host_and_port()) return true;
  const std::string domain = entry.substr(entry.starts_with('*') ? 1 : 0);
  const std::string suffix = domain.starts_with('.') ? domain : '.' + domain;
  return host.ends_with(suffix) || fmt::format("{}:{}", host, server.port).ends_with(suffix);
}

std::optional<Url> parse_with_default(std::string_view text, std::string_view default_scheme) {
  const bool has_scheme = text.find("://") != std::string_view::npos;
  const std::string whole = fmt::format("{}{}", has_scheme ? "" : default_scheme, text);
  UriUriA parts;
  if (uriParseSingleUriExA(&parts, whole.data(), whole.data() + whole.size(), nullptr) !=
      URI_SUCCESS) {
    return std::nullopt;
  }
  const absl::Cleanup free_parts = [&parts] { uriFreeUriMembersA(&parts); };

  const std::string scheme = absl::AsciiStrToLower(text_in(parts.scheme));
  Url url{.tls = scheme == "https", .host = text_in(parts.hostText)};
  url.is_socks = scheme == "socks5" || scheme == "socks5h";
  if ((!url.tls && !url.is_socks && scheme != "http") || url.host.empty()) return std::nullopt;
  // Requests add their own paths, which could not follow a query or a fragment.
  if (parts.query.first != nullptr || parts.fragment.first != nullptr) return std::nullopt;

  const std::optional<int> port = parts.portText.first != nullptr
                                      ? small_number(text_in(parts.portText))
                                  : url.is_socks ? 1080
                                  : url.tls      ? 443
                                                 : 80;
  if (!port) return std::nullopt;
  url.port = *port;
  for (const UriPathSegmentA* segment = parts.pathHead; segment != nullptr; segment = segment->next)
    url.path += '/' + text_in(segment->text);
  while (url.path.ends_with('/')) url.path.pop_back();
  const std::pair<std::string, std::string> login =
      absl::StrSplit(text_in(parts.userInfo), absl::MaxSplits(':', 1));
  url.user = unescape(login.first);
  url.password = unescape(login.second);
  return url;
}

}  // namespace

std::string Url::host_and_port() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : '[' + host + ']', port);
}

std::string Url::text() const {
  // As in Go, a SOCKS proxy resolves names itself.
  return fmt::format("{}://{}{}",
                     is_socks ? "socks5h"
                     : tls    ? "https"
                              : "http",
                     host_and_port(), path);
}

std::optional<Url> parse_url(std::string_view text) {
  std::optional<Url> url = parse_with_default(text, "https://");
  return url && url->is_socks ? std::nullopt : url;
}

std::optional<Url> parse_proxy_url(std::string_view text) {
  return parse_with_default(text, "http://");
}

std::string url_escape(std::string_view text) {
  std::string escaped(3 * text.size() + 1, '\0');
  const char* end = uriEscapeExA(text.data(), text.data() + text.size(), escaped.data(),
                                 /*spaceToPlus=*/URI_FALSE, /*normalizeBreaks=*/URI_FALSE);
  escaped.resize(end - escaped.data());
  return escaped;
}

bool bypasses_proxy(const Url& server, std::string_view no_proxy) {
  const std::vector<std::string> entries =
      absl::StrSplit(absl::AsciiStrToLower("localhost,127.0.0.0/8,::1," + std::string(no_proxy)),
                     absl::ByAnyChar(", "), absl::SkipEmpty());
  return std::ranges::any_of(entries,
                             [&](const std::string& entry) { return covers(entry, server); });
}

}  // namespace platoon::kube
