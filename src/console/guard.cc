#include "console/guard.h"

#include <absl/strings/escaping.h>
#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <array>

namespace platoon::console {
namespace {

std::string header_of(const serve::Request& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? "" : found->second;
}

}  // namespace

bool is_loopback_host(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127."));
}

Result<std::string> make_token() {
  std::array<unsigned char, 16> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) return fail("the system gives no random bytes");
  return absl::BytesToHexString(std::string(bytes.begin(), bytes.end()));
}

std::optional<serve::Response> refuse_stranger(const serve::Request& request) {
  // The port may be any, since a tunnel changes it.
  const std::string host = header_of(request, "host");
  const std::optional<kube::Url> url = kube::parse_url("http://" + host);
  if (!url || !is_loopback_host(url->host))
    return serve::Response{403, "the console answers only to localhost and loopback addresses\n"};
  if (request.headers.contains("origin") && header_of(request, "origin") != "http://" + host)
    return serve::Response{403, "the console answers only its own page\n"};
  return std::nullopt;
}

std::optional<serve::Response> refuse_without(const std::string& token,
                                              const serve::Request& request) {
  const std::string wanted = "Bearer " + token;
  const std::string given = header_of(request, "authorization");
  if (given.size() == wanted.size() &&
      CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) == 0)
    return std::nullopt;
  return serve::Response{401, "this needs the token that `platoon console` has printed\n"};
}

serve::Response confined(serve::Response response) {
  response.headers = {
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
       "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
       "require-trusted-types-for 'script'"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "same-origin"},
      {"Cache-Control", "no-store"}};
  return response;
}

}  // namespace platoon::console
