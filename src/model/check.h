#pragma once

namespace platoon {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

}  // namespace platoon

// Stops the process on a broken invariant, in release builds too. Never for bad input.
#define PLATOON_CHECK(condition) \
  ((condition) ? void() : ::platoon::check_failed(#condition, __FILE__, __LINE__))
