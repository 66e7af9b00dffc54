#pragma once

#include <string>

#include "codec/document.h"

namespace platoon {

// The value as JSON on one line.
std::string json_text(const DocValue& value);

}  // namespace platoon
