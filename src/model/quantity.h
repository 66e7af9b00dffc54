#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace platoon {

// A Kubernetes quantity in thousandths, to which the API server rounds resources up.
using Millis = __int128_t;

// Exact. Nothing if `text` is no quantity. The size is capped at the largest int64 of whole units.
std::optional<Millis> parse_quantity(std::string_view text);

// As the scheduler counts a resource: millicores for cpu, else whole units, rounded up.
int64_t to_amount(std::string_view resource, Millis quantity);

}  // namespace platoon
