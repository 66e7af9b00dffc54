#pragma once

#include <string>

#include "model/pod_affinity.h"
#include "model/result.h"

namespace platoon {

// As kubectl's -l takes it: "a=b,c!=d,e in (f,g),h notin (i),j,!k".
[[nodiscard]] Result<LabelSelector> parse_selector(const std::string& text);

}  // namespace platoon
