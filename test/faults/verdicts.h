#pragma once

#include <map>
#include <string>

namespace platoon::test {

// How often each kind of decision was judged.
using Verdicts = std::map<std::string, int>;

}  // namespace platoon::test
