#pragma once

// Numbers and dates as people and spreadsheets write them. Where one text has two readings, the
// caller says which is meant.

#include <optional>
#include <string_view>

#include "model/time.h"

namespace platoon {

// "1234.5", "1,234.5", "1 234.5" or "1.2E+03" if `decimal_mark` is a point, and likewise with a
// comma.
std::optional<double> parse_spelled_number(std::string_view text, char decimal_mark);

// "2017-10-09 07:01:55", "9.10.2017 7:01", "10/9/17 7:01 AM", "Oct 9, 2017" and the like. A time
// without a zone is in UTC. `day_first` settles only what the spelling leaves open.
std::optional<Time> parse_spelled_date(std::string_view text, bool day_first);

}  // namespace platoon
