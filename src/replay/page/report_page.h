#pragma once

#include <string>

#include "replay/figures/figures_json.h"

namespace platoon {

// The page of page/, with `data` in it. page/main.js describes the data.
std::string report_page(const ReplayJson& data);

}  // namespace platoon
