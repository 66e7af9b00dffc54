#pragma once

#include <string>

namespace platoon::test {

// An entry of `profiles`.
inline std::string profile_with(const std::string& type, const std::string& name = "platoon") {
  return "{schedulerName: " + name +
         ", pluginConfig: [{name: BinPack, args: {scoringStrategy: {type: " + type + "}}}]}";
}

// Without the plugins that add the same to the score of every sound node.
inline std::string config_with(const std::string& type) {
  return "profiles: [{plugins: {multiPoint: {disabled: [{name: NodeHealth}, "
         "{name: CapacityType}]}}, " +
         profile_with(type).substr(1) + "]";
}

}  // namespace platoon::test
