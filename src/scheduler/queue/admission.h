#pragma once

#include "scheduler/queue/queue_tree.h"
#include "scheduler/state/cluster_state.h"

namespace platoon {

// Works out from a group's pods whether it may be tried, with which members, in which queue and at
// which place in line. The group must not be in the backlog.
void admit(Group& group, ClusterState& state, QueueTree& queues);

// The same for a large elastic gang in which pods have only started, succeeded or `left`, without
// asking its plugin. Returns false, and changes nothing, unless that is sure to give the same.
bool resize(Group& group, std::vector<const Pod*> left, ClusterState& state, QueueTree& queues);

}  // namespace platoon
