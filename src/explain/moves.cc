// Moves as a remedy.

#include <map>

#include <fmt/core.h>

#include "explain/subject.h"
#include "explain/wording.h"
#include "model/marks.h"

namespace platoon {

std::optional<Change> fewest_moves(const Subject& subject, const Scene& scene) {
  Scene open = scene;
  open.policy.is_all_movable = open.policy.moves_at_any_cost = true;
  std::map<std::string, std::set<std::string>> targets;
  std::set<std::string> uids;
  for (const PodMove& move : subject.run(std::move(open)).moves) {
    if (move.beneficiary != subject.name()) continue;
    targets[job_of(move.pod)].insert(move.to);
    uids.insert(move.pod.uid);
  }
  if (uids.empty()) return std::nullopt;
  std::vector<std::string> moves;
  moves.reserve(targets.size());
  for (const auto& [job, nodes] : targets) {
    moves.push_back(job + " to " + (nodes.size() == 1 ? *nodes.begin() : "other nodes"));
  }
  Change change{
      "Move",
      fmt::format(
          "move {}: for jobs with {}, platoon does so once the wait outweighs the lost work",
          list_of(moves), marks::kMovable),
      [uids](Scene& changed) {
        changed.policy.moves_at_any_cost = true;
        for (Pod& pod : changed.snapshot.pods) {
          if (uids.contains(pod.uid))
            pod.annotations = pod.annotations.with(marks::kMovable, "true");
        }
      }};
  return subject.starts(scene, change) ? std::optional(std::move(change)) : std::nullopt;
}

}  // namespace platoon
