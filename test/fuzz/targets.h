#pragma once

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace platoon::test {

// A parser of other people's input. No input may crash it, hang it or make it throw.
struct FuzzTarget {
  std::string_view name;
  bool (*accepts)(std::string_view input);
  std::vector<std::string> seeds;  // It accepts each of them.
};

inline void PrintTo(const FuzzTarget& target, std::ostream* out) { *out << target.name; }

std::vector<FuzzTarget> fuzz_targets();

}  // namespace platoon::test
