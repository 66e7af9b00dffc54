#include "scheduler/placement/progress.h"

namespace platoon {
namespace {

// Members that bear on each other may need room in any part of the cluster, so they get this many
// times their room, evenly over the tree.
constexpr int64_t kAmple = 2;

std::vector<NodeId> likely_nodes(const Role& role) {
  const Ranking& ranking = *role.bound;
  const DomainTree& tree = ranking.tree();
  const Rules& rules = role.ranking->rules();
  std::vector<NodeId> nodes;
  if (rules.ties().affects_peers || rules.affects_scores()) {
    int64_t credit = 0;
    for (const NodeId node : ranking.nodes_with_room(kWholeCluster)) {
      const int64_t room = ranking.room(tree.domain_of(node));
      credit += room * kAmple * role.size();
      if (credit <= 0) continue;
      credit -= room * ranking.room(kWholeCluster);
      nodes.push_back(node);
    }
    return nodes;
  }
  Ranking::Cursor cursor(ranking, kWholeCluster);
  for (int64_t missing = role.size(); missing > 0;) {
    const DomainId next = cursor.next();
    if (next == kNoDomain) break;
    nodes.push_back(tree[next].node);
    missing -= ranking.room(next);
  }
  return nodes;
}

}  // namespace

void pause_placing(Layout& layout, std::span<const Member> members) {
  absl::flat_hash_set<const Pod*> seated;
  for (const Assignment& seat : layout.seats()) seated.insert(seat.member.pod);
  std::vector<Member> unseated(members.begin(), members.end());
  std::erase_if(unseated, [&](const Member& member) { return seated.contains(member.pod); });

  std::vector<PodOnNode> chosen = pods_on_nodes(layout.seats());
  for (const Role& role : roles_of(unseated)) {
    const TrackedPod& like = tracked(*role.members.front().pod);
    for (const NodeId node : likely_nodes(role)) {
      const int64_t room = role.bound->room(layout.tree().domain_of(node));
      chosen.insert(chosen.end(), std::min<int64_t>(room, role.size()), {&like, node});
    }
  }
  throw Pause{std::move(chosen)};
}

}  // namespace platoon
