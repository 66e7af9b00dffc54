#include "kubeclient/url.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace platoon::kube {
namespace {

std::optional<int> number_in(std::string_view text, int base = 10) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size() || value > 65535)
    return std::nullopt;
  return static_cast<int>(value);
}

std::string unescape(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto code =
        text[i] == '%' && i + 2 < text.size() ? number_in(text.substr(i + 1, 2), 16) : std::nullopt;
    result += code ? static_cast<char>(*code) : text[i];
    i += code ? 2 : 0;
  }
  return result;
}

// As text of ones and zeros; empty for a name.
std::string address_bits(const std::string& host) {
  std::array<uint8_t, 16> bytes{};
  const bool is_v6 = host.find(':') != std::string::npos;
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return "";
  std::string bits;
  for (int i = 0; i < (is_v6 ? 16 : 4); ++i) bits += fmt::format("{:08b}", bytes[i]);
  return bits;
}

bool covers(const std::string& entry, const Url& server) {
  const std::string host = absl::AsciiStrToLower(server.host);
  if (const size_t slash = entry.find('/'); slash != std::string::npos) {
    const std::string network = address_bits(entry.substr(0, slash));
    const std::string address = address_bits(host);
    const std::optional<int> length = number_in(entry.substr(slash + 1));
    return length && !network.empty() && network.size() == address.size() &&
           address.starts_with(network.substr(0, *length));
  }
  if (entry == "*" || entry == host || entry == server.host_and_port()) return true;
  const std::string domain = entry.substr(entry.starts_with('*') ? 1 : 0);
  return host.ends_with(domain.starts_with('.') ? domain : '.' + domain);
}

}  // namespace

std::string Url::host_and_port() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : '[' + host + ']', port);
}

std::string Url::text() const {
  return fmt::format("{}://{}{}", tls ? "https" : "http", host_and_port(), path);
}

std::optional<Url> parse_url(std::string_view text) {
  Url url;
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    url.tls = text.starts_with("https://");
    if (!url.tls && !text.starts_with("http://")) return std::nullopt;
    url.port = url.tls ? 443 : 80;
    text.remove_prefix(end + 3);
  }
  if (std::ranges::any_of(text, [](uint8_t c) { return c <= ' '; })) return std::nullopt;
  std::string_view address = text.substr(0, text.find('/'));
  url.path = text.substr(address.size());
  while (url.path.ends_with('/')) url.path.pop_back();
  if (const size_t at = address.rfind('@'); at != std::string_view::npos) {
    const size_t colon = std::min(address.find(':'), at);
    url.user = unescape(address.substr(0, colon));
    if (colon < at) url.password = unescape(address.substr(colon + 1, at - colon - 1));
    address.remove_prefix(at + 1);
  }
  if (const size_t colon = address.rfind(':');
      colon != std::string_view::npos && !address.ends_with(']')) {
    const std::optional<int> port = number_in(address.substr(colon + 1));
    if (!port) return std::nullopt;
    url.port = *port;
    address = address.substr(0, colon);
  }
  const bool is_bracketed = address.starts_with('[') && address.ends_with(']');
  url.host = is_bracketed ? address.substr(1, address.size() - 2) : address;
  if (url.host.empty() || is_bracketed != (url.host.find(':') != std::string::npos))
    return std::nullopt;
  return url;
}

std::string url_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    if (std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_') {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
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
