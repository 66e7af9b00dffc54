#pragma once

#include <chrono>

namespace platoon {

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

}  // namespace platoon
