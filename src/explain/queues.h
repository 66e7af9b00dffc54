#pragma once

#include <string>
#include <vector>

#include "explain/explain.h"

namespace platoon {

// Its figures include the queues below it. `gpu_hours` is what the running pods have used so far.
struct QueueRow : QueueReport {
  int depth = 0;
};

// The queues of the cluster as it is, each followed by those below it.
std::vector<QueueRow> survey_queues(const Snapshot& snapshot, const OptionsFactory& options);

std::string to_json(const std::vector<QueueRow>& rows);
std::string to_table(const std::vector<QueueRow>& rows);

}  // namespace platoon
