#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "faults/lagging_cluster.h"
#include "faults/verdicts.h"
#include "live/coordinator.h"
#include "sharing/witness.h"

namespace platoon::test {

// The plans that the step has made, as far as its writes tell.
std::vector<Eviction> evictions_in(const Coordinator::Step& step);

// Holds the writes of one engine to the laws of eviction.
class EvictionWatch {
 public:
  explicit EvictionWatch(const LaggingCluster& cluster) : cluster_(cluster) {}

  // Call it after each cycle, with the view then. Returns the law that is broken, or nothing.
  std::string judge(const Coordinator::Step& step, const View& view,
                    const std::vector<Ruling>& rulings, Verdicts& verdicts);
  // The engine may pass over a victim for a while after its eviction has failed.
  void note_failure(int64_t now) { failed_at_ = now; }
  // From now on no fault or new job can cost a taker its start.
  void note_calm() { is_calm_ = true; }

 private:
  void weigh_harm(const Ruling& ruling, Verdicts& verdicts) const;
  std::string judge_write(const EvictionWrite& write, const Scene& scene, Verdicts& verdicts);

  const LaggingCluster& cluster_;
  std::optional<int64_t> failed_at_;
  bool is_calm_ = false;
  // By taker, the names of the pods that it has evicted in the calm since it last started one.
  std::map<int, std::set<std::string>> evicted_;
  std::set<std::pair<uint64_t, std::string>> sent_;          // By plan, the uids of the victims...
  std::set<std::pair<uint64_t, std::string>> broken_gangs_;  // ...and the gangs that they end.
};

}  // namespace platoon::test
