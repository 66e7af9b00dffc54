#pragma once

// The JSON that the page asks for. page/types.d.ts has the shapes.

#include "console/what_if.h"

namespace platoon::console {

std::string status_answer(const Feed::Status& status);
// The jobs and the map. It leaves out the forecast, which takes far longer.
std::string cluster_answer(const Moment& moment);
std::string forecast_answer(const Moment& moment, const std::stop_token& stop);
std::string trial_answer(const Trial& trial, const std::stop_token& stop);
// Without the start, which the forecast has.
[[nodiscard]] Result<std::string> job_answer(const std::string& name, const Moment& moment,
                                             const std::stop_token& stop);

}  // namespace platoon::console
