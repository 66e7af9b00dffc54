#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/time.h"

namespace platoon {

// "1 node", "2 nodes".
std::string number_of(int64_t count, std::string_view noun);
// "a, b and c"; a long list ends in "and 7 more".
std::string list_of(const std::vector<std::string>& names);
std::string sentences(const std::vector<std::string>& each);
// Lines of cells, in columns. The cells are made printable.
std::string aligned(const std::vector<std::vector<std::string>>& lines);
// "1h30m", to the second.
std::string duration_text(Duration duration);

}  // namespace platoon
