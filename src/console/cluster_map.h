#pragma once

#include "console/feed.h"
#include "console/json.h"

namespace platoon::console {

// Adds the nodes, with the jobs and holds on them, to the JSON of a cluster.
void add_map(const Moment& moment, const JobSurvey& survey, Json& cluster);

}  // namespace platoon::console
