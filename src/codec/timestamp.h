#pragma once

#include <optional>
#include <string_view>

#include "model/time.h"

namespace platoon {

// An RFC 3339 time such as "2025-03-01T12:00:00Z" or "2025-03-01T13:00:00.5+01:00".
std::optional<Time> parse_timestamp(std::string_view text);

}  // namespace platoon
