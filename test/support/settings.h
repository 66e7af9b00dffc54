#pragma once

#include <cstdlib>
#include <string>

namespace platoon::test {

// A number from the environment, with which a seeded test can be run longer or for one seed.
inline int setting(const char* variable, int fallback) {
  const char* value = std::getenv(variable);
  return value == nullptr ? fallback : std::stoi(value);
}

}  // namespace platoon::test
