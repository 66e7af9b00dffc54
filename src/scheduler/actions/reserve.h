#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/actions/reservation.h"
#include "scheduler/state/holds.h"
#include "scheduler/state/pod_cache.h"

namespace platoon {

// Keeps the one reservation, which goes to the first group in line that has waited too long.
class Reserver {
 public:
  Reserver(Cluster& cluster, PodCache& pod_cache, Holds& holds, const QueueTree& queues)
      : cluster_(cluster), pod_cache_(pod_cache), holds_(holds), queues_(queues) {}

  // Null if there is no reservation.
  Group* owner() const;
  // Whether the group has waited long enough to have it.
  static bool is_entitled(const Group& group, Time now);

  // For a group that does not fit: makes, moves or ends its reservation. Returns when to ask again.
  std::optional<Time> consider(Group& group, Attempt& attempt, Time now);
  bool may_move(Time now) const;
  // Call it with the nodes that pods have left.
  void note_departures(const absl::flat_hash_set<NodeId>& nodes, Time now);
  // Whether the group can use the reserved nodes without delaying their owner.
  bool can_backfill(const Group& group, Time now) const;

 private:
  Outlook outlook_of(const std::vector<std::string>& blockers, Time now) const;
  void lapse(Group& group, Time now);

  Cluster& cluster_;
  PodCache& pod_cache_;
  Holds& holds_;
  const QueueTree& queues_;
  std::vector<std::string> blockers_;
  Time not_before_;  // The owner cannot start earlier, if the blockers run as long as they say.
  Time progress_at_;
  Time planned_at_;
};

}  // namespace platoon
