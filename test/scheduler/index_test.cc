// Trees and rankings that have followed random changes, against new ones.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>

#include "cluster/objects.h"
#include "scheduler/index/index.h"
#include "support/dice.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr const char* kClique = "nvidia.com/gpu.clique";

std::string describe(const Ranking& ranking, const Cluster& cluster) {
  const DomainTree& tree = ranking.tree();
  std::string text;
  for (int level = 1; level < tree.node_level(); ++level) text += tree.key_of(level);
  for (DomainId id = 0; id < tree.size(); ++id) {
    const Domain& domain = tree[id];
    text += fmt::format("\n{} in {} to {} at {} {} {}: room {}, best {} with {}", id, domain.parent,
                        domain.end, domain.level, domain.labelled, domain.holds_only_nodes,
                        ranking.room(id), ranking.best_node(id), ranking.best_score(id));
    if (domain.node == kNoNode) continue;
    text += fmt::format(" {} #{} is {}", cluster.state(domain.node).node().name,
                        tree.name_rank(domain.node), tree.domain_of(domain.node));
    for (int level = 1; level < tree.node_level(); ++level)
      text += fmt::format(" under {}", tree.ancestor(domain.node, level));
  }
  Ranking::Cursor cursor(ranking, kWholeCluster);
  for (DomainId id = cursor.next(); id != kNoDomain; id = cursor.next())
    text += ' ' + std::to_string(id);
  return text;
}

Node random_node(Dice& dice, const std::string& name) {
  Node node = make_node(name, dice.pick({2, 8, 8}));
  for (const char* key : {kBlock, kRack, kClique, "zone"}) {
    if (dice.chance(85)) node = labelled(node, key, std::to_string(dice.roll(0, 2)));
  }
  // Mostly a clique lies within one rack.
  if (dice.chance(90)) {
    node = labelled(node, kClique,
                    fmt::format("{}{}", node.labels.find(kBlock).value_or(""),
                                node.labels.find(kRack).value_or("")));
  }
  if (dice.chance(10)) node = labelled(node, kHostname, "n1");
  return node;
}

TEST(Index, FollowsNodesAndPodsAsANewOneWouldShowThem) {
  int followed = 0;
  int made_anew = 0;
  for (int seed = 0; seed < setting("PLATOON_SEEDS", 40); ++seed) {
    Dice dice(seed);
    const SchedulerOptions options = options_from();
    const Profile& profile = options.profiles[0];
    Cluster cluster(options);
    EvaluatorPool pool(cluster, profile);
    Pod pinned = make_pod("", 1);
    pinned.demand.node_selector = {{kHostname, "n1"}};
    const std::vector<Index::Evaluator> shapes = {pool.evaluator_for(make_pod("", 1)),
                                                  pool.evaluator_for(make_pod("", 8)),
                                                  pool.evaluator_for(pinned)};
    const std::vector<std::string> keys = dice.pick<std::vector<std::string>>({{}, {"zone"}});
    Index kept(cluster);
    std::deque<std::pair<Pod, NodeId>> pods;
    uint64_t serial = 0;
    for (int step = 0; step < 150; ++step) {
      const std::string name = 'n' + std::to_string(dice.roll(0, 5 + seed % 40));
      const int roll = dice.roll(0, 9);
      if (roll < 4) {
        cluster.set_node(random_node(dice, name));
      } else if (roll < 6) {
        cluster.delete_node(name);
      } else if (roll < 9 || pods.empty()) {
        const auto& [pod, node] = pods.emplace_back(
            make_pod(std::to_string(step), dice.pick({1, 4})), cluster.id_for(name));
        cluster.add_pod(node, pod, cluster.amounts_of(pod.demand));
      } else {
        const auto& [pod, node] = pods.front();
        cluster.remove_pod(node, pod, cluster.amounts_of(pod.demand));
        pods.pop_front();
      }
      if (dice.chance(40)) continue;

      Index fresh(cluster);
      EvaluatorPool fresh_pool(cluster, profile);
      const Index::View view = kept.view(profile.network, keys);
      const Index::View fresh_view = fresh.view(profile.network, keys);
      ++(std::exchange(serial, view.tree->serial()) == view.tree->serial() ? followed : made_anew);
      const Index::Evaluator& shape = dice.pick(shapes);
      Pod like;
      like.demand = shape->shape().demand;
      const Index::Evaluator same = fresh_pool.evaluator_for(like);
      const bool has_rule = dice.chance(50);
      const auto rank = [&](Index& index, const Index::Evaluator& one, const Index::View& in) {
        return describe(
            has_rule ? index.ranking(one, in, {}, {"zone", "1"}) : index.ranking(one, in), cluster);
      };
      ASSERT_EQ(rank(kept, shape, view), rank(fresh, same, fresh_view))
          << "seed " << seed << ", step " << step;
      for (NodeId id = 0; id < cluster.id_limit(); ++id) {
        const bool is_called_n1 = cluster.state(id).node().labels.find(kHostname) == "n1";
        ASSERT_EQ(shapes[2]->admitted().contains(id), is_called_n1) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(followed, 3 * made_anew);
  EXPECT_GT(made_anew, 100);
}

}  // namespace
}  // namespace platoon::test
