#pragma once

// Finds marks that were meant for platoon and are not spelled, or placed, as it reads them.

#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

namespace platoon {

// Whether the key starts with "platoon.sched/", or with a slip for it.
bool has_own_prefix(std::string_view key);

// The mark that the key is, or is a slip for. Empty if there is none.
std::string_view mark_meant_by(std::string_view key);

// A sentence with the right name of the first mark that is nearly right. Empty if there is none.
std::string near_miss_in(const Labels& labels, const Labels& annotations);

// A sentence for each key under "platoon.sched/" that is like none of platoon's.
std::vector<std::string> unknown_marks_in(const Labels& labels, const Labels& annotations);

}  // namespace platoon
