#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace platoon::cel {

// A version by Semantic Versioning 2.0.0, less its build metadata, which never counts.
struct Semver {
  std::array<uint64_t, 3> numbers{};  // Major, minor, patch.
  std::vector<std::string> prerelease;

  static Result<Semver> parse(std::string_view text);
  // Also takes a leading "v", leading zeros, and a missing minor or patch number.
  static Result<Semver> parse_loosely(std::string_view text);

  std::strong_ordering compare(const Semver& other) const;
};

}  // namespace platoon::cel
