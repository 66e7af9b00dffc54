#pragma once

#include <string>

namespace platoon {

struct LogOptions {
  std::string level = "info";   // debug, info, warn or error.
  std::string format = "text";  // Or json: one object a line.
};

// Sends spdlog's output to standard error.
void set_up_logging(const LogOptions& options);

}  // namespace platoon
