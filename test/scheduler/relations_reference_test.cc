// Gangs with rules about each other, against a search that counts pods afresh for every question.
#include <gtest/gtest.h>

#include <algorithm>

#include "cluster/relations.h"
#include "cluster/world.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

struct Naive {
  std::map<std::string, Node> nodes;
  std::vector<Pod> running;

  std::string_view value(const std::string& node, const std::string& key) const {
    return *nodes.at(node).labels.find(key);
  }

  int count(const LabelSelector& selector, const std::string& key, const std::string& node) const {
    return static_cast<int>(std::ranges::count_if(running, [&](const Pod& other) {
      return selector.matches(other.labels) &&
             (node.empty() || value(other.node_name, key) == value(node, key));
    }));
  }

  bool allows(const Pod& pod, const std::string& node) const {
    int64_t gpus = amount_of(pod.demand.requests, kNvidiaGpu);
    for (const Pod& other : running) {
      if (other.node_name == node) gpus += amount_of(other.demand.requests, kNvidiaGpu);
      for (const PodAffinityTerm& t : other.anti_affinity) {
        if (t.selector->matches(pod.labels) &&
            value(other.node_name, t.topology_key) == value(node, t.topology_key))
          return false;
      }
    }
    for (const PodAffinityTerm& t : pod.affinity) {
      const bool is_first = t.selector->matches(pod.labels) && count(*t.selector, "", "") == 0;
      if (!is_first && count(*t.selector, t.topology_key, node) == 0) return false;
    }
    for (const PodAffinityTerm& t : pod.anti_affinity) {
      if (count(*t.selector, t.topology_key, node) > 0) return false;
    }
    for (const SpreadConstraint& s : pod.spread) {
      const int after =
          count(*s.selector, s.topology_key, node) + (s.selector->matches(pod.labels) ? 1 : 0);
      for (const auto& [other, object] : nodes) {
        if (after - count(*s.selector, s.topology_key, other) > s.max_skew) return false;
      }
    }
    return gpus <= 8;
  }

  // Whether the pods can come in some order, each to its node or, without one, to any.
  bool admits(const std::vector<Pod>& pods) {
    for (size_t i = 0; i < pods.size(); ++i) {
      std::vector<Pod> rest = pods;
      rest.erase(rest.begin() + static_cast<int>(i));
      for (const auto& [node, object] : nodes) {
        if ((!pods[i].node_name.empty() && pods[i].node_name != node) || !allows(pods[i], node))
          continue;
        running.emplace_back(pods[i]).node_name = node;
        const bool fits = admits(rest);
        running.pop_back();
        if (fits) return true;
      }
    }
    return pods.empty();
  }
};

std::vector<Pod> random_role(Dice& dice, const std::string& name) {
  const auto job = [&] { return dice.pick({"a", "b", "c"}); };
  const auto key = [&] { return dice.pick({kHost, kZone, kZone}); };
  std::vector<Pod> pods = make_gang(name, dice.roll(1, 2), dice.pick({1, 4, 8}));
  const std::string own = job();
  for (Pod& pod : pods) pod = labelled(pod, "job", own);
  if (dice.chance(35)) pods = with(pods, &Pod::affinity, term(job(), key()));
  if (dice.chance(30)) pods = with(pods, &Pod::anti_affinity, term(job(), key()));
  if (dice.chance(30)) pods = with(pods, &Pod::spread, spread(job(), key()));
  if (dice.chance(20))
    pods = with(pods, &Pod::preferred_pods, {term(job(), key()), dice.pick({-5, 5})});
  if (dice.chance(20)) pods = with(pods, &Pod::spread, spread(job(), key(), false));
  return pods;
}

// One gang waits at a time, through any number of changes, so a missed wake-up shows too.
TEST(RelationsReference, AGangStartsExactlyWhenItCanAndBreaksNoRule) {
  int started = 0;
  int refused = 0;
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    World world;
    Naive naive;
    std::vector<Pod> gang;
    for (int step = 0; step < 25; ++step) {
      if (step < 4 || dice.chance(10)) {
        const std::string name = 'n' + std::to_string(step % 4);
        world.add(naive.nodes[name] = labelled(make_node(name), kZone, dice.pick({"x", "y", "z"})));
      } else if (!naive.running.empty() && dice.chance(40)) {
        const std::string prefix = dice.pick(naive.running).name.substr(0, 4);
        std::erase_if(naive.running, [&](const Pod& pod) { return pod.name.starts_with(prefix); });
        world.remove(prefix);
      } else {
        if (!gang.empty()) world.remove(gang[0].name.substr(0, 4));
        const std::string name = 'g' + std::to_string(100 + step);
        gang = random_role(dice, name + 'a');
        std::ranges::copy(random_role(dice, name + 'b'), std::back_inserter(gang));
        for (Pod& pod : gang) world.add(pod = in_gang(pod, name, static_cast<int>(gang.size())));
      }
      if (gang.empty()) continue;
      std::vector<Pod> hard = gang;
      for (Pod& pod : hard) pod.spread.erase_if([](const auto& s) { return !s.is_hard; });
      const int bound = world.run();
      ASSERT_EQ(bound, naive.admits(hard) ? hard.size() : 0)
          << "seed " << seed << ", step " << step;
      ++(bound > 0 ? started : refused);
      if (bound == 0) continue;
      for (Pod& pod : hard) pod.node_name = world.node_of(pod.name);
      ASSERT_TRUE(naive.admits(hard)) << "seed " << seed << ", step " << step;
      std::ranges::copy(hard, std::back_inserter(naive.running));
      gang.clear();
    }
  }
  EXPECT_GT(std::min(started, refused), 500);
}

}  // namespace
}  // namespace platoon::test
