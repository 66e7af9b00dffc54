#pragma once

#include <chrono>
#include <optional>

namespace platoon {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

inline std::optional<Time> earliest(std::optional<Time> a, std::optional<Time> b) {
  return !a || (b && *b < *a) ? b : a;
}

}  // namespace platoon
