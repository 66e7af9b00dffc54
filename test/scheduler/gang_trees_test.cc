// The engine against trying every choice of members, and every layout, of random gang trees.
// PLATOON_SEEDS sets how many seeds run, and PLATOON_SEED the first.

#include <fmt/format.h>

#include "cluster/relations.h"
#include "cluster/world.h"
#include "scheduler/teams.h"
#include "scheduler/tree_puzzle.h"
#include "support/matchers.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

// States the puzzle's tree for the pods p0, p1 and so on.
class PuzzleTree final : public GroupPlugin {
 public:
  explicit PuzzleTree(const TreePuzzle& puzzle) : puzzle_(puzzle) {}

  std::optional<Membership> membership(const Pod& pod) const override {
    return pod.name[0] == 'p' ? std::optional(Membership{.id = "g", .name = "g"}) : std::nullopt;
  }

  Admission admit(const Members& members) const override {
    std::vector<const Pod*> pods(puzzle_.pods.size());
    for (const auto* some : {&members.ready, &members.blocked, &members.placed}) {
      for (const Pod* pod : *some) pods[pod->name[1] - '0'] = pod;
    }
    Admission admission{.minimum = puzzle_.root.min_pods, .whole = spec_of(puzzle_.root, pods)};
    for (const RankedPod& leader : spec_of({.pods = puzzle_.leaders}, pods).members)
      admission.whole.leaders.push_back(leader.pod);
    return admission;
  }

 private:
  static GangSpec spec_of(const TreePuzzle::Branch& branch, const std::vector<const Pod*>& pods) {
    GangSpec spec{.name = "subgroup",
                  .min_pods = branch.min_pods,
                  .min_children = branch.min_children,
                  .is_topology_only = branch.is_topology_only,
                  .topology = branch.topology};
    for (size_t i = 0; i < pods.size(); ++i) {
      if ((branch.pods >> i & 1) != 0)
        spec.members.push_back({pods[i], static_cast<int>(spec.members.size())});
    }
    for (const TreePuzzle::Branch& child : branch.children)
      spec.children.push_back(spec_of(child, pods));
    return spec;
  }

  const TreePuzzle& puzzle_;
};

struct TreeOutcome {
  TreePuzzle::Set started = 0;  // In this run.
  TreePuzzle::Set minimum = 0;  // Those of them that were bound first, and make up a minimum.
  TreePuzzle::Nodes nodes;
  std::string messages;
};

// The other pods are those of services, so no room is about to come free.
TreeOutcome run_puzzle(const TreePuzzle& puzzle) {
  SchedulerOptions options = options_from(
      puzzle.gpu_limit ? with_queues(fmt::format("{{name: default, limit: {{nvidia.com/gpu: {}}}}}",
                                                 *puzzle.gpu_limit))
                       : "");
  options.profiles[0].add(std::make_unique<PuzzleTree>(puzzle));
  World world(std::move(options));
  for (size_t i = 0; i < puzzle.hosts.size(); ++i) {
    const TreePuzzle::Host& host = puzzle.hosts[i];
    const std::string name = std::to_string(i);
    Node node = labelled(make_node(name), kBlock, std::to_string(host.block));
    if (host.rack != TreePuzzle::kNowhere) node = labelled(node, kRack, std::to_string(host.rack));
    node = labelled(node, "nvidia.com/gpu.product", std::to_string(host.model));
    world.add(labelled(node, "pool", std::to_string(host.pool)));
    Pod service = bound_pod("on-" + name, name, 8 - host.gpus, 64 - host.cpus);
    service.controller = {"ReplicaSet", name, name};
    world.add(service);
  }
  for (size_t i = 0; i < puzzle.pods.size(); ++i) {
    const auto& [kind, host, is_gated] = puzzle.pods[i];
    Pod pod = make_pod('p' + std::to_string(i), kind.gpus, kind.cpus);
    if (kind.pool != TreePuzzle::kNowhere)
      pod.demand.node_selector = {{"pool", std::to_string(kind.pool)}};
    if (host != TreePuzzle::kNowhere) pod.node_name = std::to_string(host);
    if (is_gated) pod.gates = {"gate"};
    if (kind.is_apart) {
      pod.labels = {{"job", "apart"}};
      pod.anti_affinity = {term("apart", kRack)};
    }
    world.add(pod);
  }
  TreeOutcome outcome;
  for (const Bind& bind : world.decide().binds) {
    world.confirm(bind);
    if (!puzzle.may_start(outcome.minimum)) outcome.minimum |= 1U << (bind.pod.name[1] - '0');
  }
  for (size_t i = 0; i < puzzle.pods.size(); ++i) {
    const std::string& node = world.node_of('p' + std::to_string(i));
    outcome.nodes.push_back(node.empty() ? TreePuzzle::kNowhere : std::stoi(node));
    if (outcome.nodes[i] != puzzle.pods[i].host) outcome.started |= 1U << i;
  }
  for (const Wait& wait : world.scheduler().waiting())
    outcome.messages += wait.status.message + '\n';
  return outcome;
}

TEST(GangTrees, ALayoutIsFoundWheneverOneExists) {
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", 1500);
  int exist = 0;
  int found = 0;
  int tightest = 0;
  int cut_short = 0;
  for (int seed = first; seed < first + seeds; ++seed) {
    const TreePuzzle puzzle(seed);
    const TreeOutcome outcome = run_puzzle(puzzle);
    const auto story = [&] {
      return fmt::format("PLATOON_SEEDS=1 PLATOON_SEED={}\n{}nodes {}\n{}", seed, puzzle.describe(),
                         fmt::join(outcome.nodes, " "), outcome.messages);
    };
    if (outcome.started != 0) {
      EXPECT_TRUE(puzzle.may_start(outcome.started)) << story();
      EXPECT_TRUE(puzzle.is_valid(outcome.started, outcome.nodes)) << story();
    }
    const bool ran_out = outcome.messages.find("search limit reached") != std::string::npos;
    cut_short += ran_out ? 1 : 0;
    if (puzzle.may_start(0)) continue;

    // Without subgroups, the first ranks are what a gang asks of its queue.
    if (std::ranges::all_of(puzzle.root.children, &TreePuzzle::Branch::is_topology_only) &&
        outcome.started == 0 && outcome.messages.find("is limited to") != std::string::npos)
      continue;
    // A role that has started may wait for its model.
    const bool fits_unsplit = puzzle.has_layout(false);
    const bool may_split = !fits_unsplit && (puzzle.started() == 0 || outcome.started != 0);
    if (!fits_unsplit && !(may_split && puzzle.has_layout(true))) continue;
    ++exist;
    EXPECT_TRUE(outcome.started != 0 || ran_out) << story();
    if (outcome.started == 0) continue;
    ++found;
    EXPECT_TRUE(may_split || !puzzle.splits_a_role(outcome.minimum, outcome.nodes)) << story();
    const bool is_split = puzzle.splits_a_role(outcome.started, outcome.nodes);
    tightest += puzzle.spans(outcome.nodes) == puzzle.tightest(outcome.started, is_split) ? 1 : 0;
  }
  fmt::print("{} of {} trees had a layout: {} found, {} the tightest; {} searches ran out\n", exist,
             seeds, found, tightest, cut_short);
  EXPECT_LE(cut_short, seeds / 500);
  if (seeds < 1000) return;
  EXPECT_GT(exist, seeds / 3);
  EXPECT_GT(tightest, found * 95 / 100);
}

}  // namespace
}  // namespace platoon::test
