#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "harness/control_plane.h"

namespace platoon::test {

inline bool in_ci() {
  const char* value = std::getenv("CI");
  return value != nullptr && std::string_view(value) == "true";
}

}  // namespace platoon::test

// For a test's body or SetUp(). Without a control plane it skips the test, or fails it in CI.
#define REQUIRE_CONTROL_PLANE()                                                                 \
  if (const std::string missing = ::platoon::test::ControlPlane::missing(); !missing.empty()) { \
    ASSERT_FALSE(::platoon::test::in_ci()) << missing;                                          \
    GTEST_SKIP() << missing;                                                                    \
  }
