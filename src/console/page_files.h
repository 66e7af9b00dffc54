#pragma once

#include <optional>
#include <string_view>

#include "serve/server.h"

namespace platoon::console {

// The file that is compiled in for a path. The address of each view gives the one page.
std::optional<serve::Response> page_file(std::string_view path);

}  // namespace platoon::console
