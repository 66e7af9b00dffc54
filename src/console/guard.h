#pragma once

// Keeps other local users and other sites out. The page sends the token in a header, never in a
// cookie, which the browser would hand to every other port of this machine too.

#include <optional>
#include <string>

#include "serve/server.h"

namespace platoon::console {

// Whether it is "localhost" or a loopback address in numbers. Any other name may point anywhere.
bool is_loopback_host(const std::string& host);

[[nodiscard]] Result<std::string> make_token();

// The refusal of a request that is for another host, or that another site has caused.
std::optional<serve::Response> refuse_stranger(const serve::Request& request);
std::optional<serve::Response> refuse_without(const std::string& token,
                                              const serve::Request& request);

// With the headers that confine the page to the console.
serve::Response confined(serve::Response response);

}  // namespace platoon::console
