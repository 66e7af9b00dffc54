#pragma once

#include <string>

namespace platoon::test {

// An entry of `profiles`.
inline std::string profile_with(const std::string& type, const std::string& name = "platoon") {
  return "{schedulerName: " + name +
         ", pluginConfig: [{name: BinPack, args: {scoringStrategy: {type: " + type + "}}}]}";
}

inline std::string config_with(const std::string& type) {
  return "profiles: [" + profile_with(type) + "]";
}

}  // namespace platoon::test
