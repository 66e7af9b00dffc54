#include "scheduler/tree_puzzle.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "cluster/objects.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

using Branch = TreePuzzle::Branch;
using PodBits = TreePuzzle::Set;
constexpr int kNowhere = TreePuzzle::kNowhere;

bool has_pod(PodBits set, int pod) { return (set >> pod & 1) != 0; }
PodBits pods_between(int first, int end) { return (1U << end) - (1U << first); }

template <class Visit>
void for_each_branch(const Branch& branch, Visit visit) {
  visit(branch);
  for (const Branch& child : branch.children) for_each_branch(child, visit);
}

TopologySpec roll_topology(Dice& dice, int pods, int percent) {
  const auto level = [&] {
    return std::string(dice.pick<std::string_view>({kBlock, kRack, kRack, kHostname}));
  };
  TopologySpec topology;
  if (dice.chance(percent)) topology.required = {pods > 4 && dice.chance(70) ? kBlock : level()};
  if (dice.chance(20)) topology.preferred = {level()};
  if (pods > 2 && dice.chance(20)) topology.slices = {{level(), dice.roll(2, 3), dice.chance(80)}};
  return topology;
}

Branch roll_branch(Dice& dice, int first, int end, int depth) {
  const int size = end - first;
  Branch branch{.pods = pods_between(first, end),
                .topology = roll_topology(dice, size, depth == 0 ? 20 : 55)};
  int subgroups = 0;
  const bool divides = size > 1 && dice.chance(std::array{95, 40, 20, 0}[depth]);
  for (int at = first + (dice.chance(20) ? 1 : 0); divides && at < end;) {
    const int next = std::min(at + dice.roll(1, std::max(size * 2 / 3, 1)), end);
    if (dice.chance(10)) {
      branch.children.push_back({.pods = pods_between(at, next),
                                 .is_topology_only = true,
                                 .topology = roll_topology(dice, next - at, 80)});
    } else {
      branch.children.push_back(roll_branch(dice, at, next, depth + 1));
      ++subgroups;
    }
    at = next;
  }
  // Volcano's roles cut across its subgroups.
  if (divides && depth == 0 && dice.chance(15)) {
    const auto role = static_cast<PodBits>(dice.roll(1, static_cast<int>(branch.pods)));
    branch.children.push_back({.pods = role, .min_pods = dice.roll(1, std::popcount(role))});
    ++subgroups;
  }
  if (subgroups > 0 && dice.chance(50)) branch.min_children = dice.roll(0, subgroups);
  branch.min_pods = dice.chance(subgroups > 0 ? 15 : 60) ? size
                    : subgroups > 0 && dice.chance(60)   ? 1
                                                         : dice.roll(1, size);
  return branch;
}

// The rules for minimums, given which pods could start at all.
struct MinimumRules {
  const TreePuzzle& puzzle;
  PodBits available;

  bool is_met(const Branch& branch, PodBits some) const {
    const PodBits present = some | puzzle.started();
    PodBits own_leaders = branch.pods & puzzle.leaders;
    int subgroups = 0;
    int met = 0;
    int led = 0;
    int met_and_led = 0;
    for (const Branch& child : branch.children) {
      if (child.is_topology_only) continue;
      own_leaders &= ~child.pods;
      ++subgroups;
      const int counts = is_met(child, some) ? 1 : 0;
      met += counts;
      if ((child.pods & puzzle.leaders) == 0) continue;
      met_and_led += counts;
      led += (some == available ? counts > 0 : is_met(child, available)) ? 1 : 0;
    }
    const int wanted = branch.min_children.value_or(subgroups);
    return met >= wanted && met_and_led >= std::min(wanted, led) && (own_leaders & ~present) == 0 &&
           std::popcount(branch.pods & present) >= branch.min_pods;
  }

  // Of the subgroups that `some` leave below their minimum.
  PodBits pods_left_short(PodBits some, bool counts_hopeless) const {
    PodBits found = 0;
    for_each_branch(puzzle.root, [&](const Branch& branch) {
      if (!branch.is_topology_only && !is_met(branch, some) &&
          (counts_hopeless || is_met(branch, available)))
        found |= branch.pods;
    });
    return found & some;
  }
};

// The pods of a subgroup that cannot be complete start only if the gang has no other minimum.
MinimumRules minimum_rules(const TreePuzzle& puzzle) {
  PodBits ready = 0;
  for (int i = 0; i < std::ssize(puzzle.pods); ++i) {
    if (puzzle.pods[i].host == kNowhere && !puzzle.pods[i].is_gated) ready |= 1U << i;
  }
  MinimumRules rules{puzzle, ready};
  while (const PodBits stranded = rules.pods_left_short(rules.available, true))
    rules.available &= ~stranded;
  if (!rules.is_met(puzzle.root, rules.available)) rules.available = ready;
  return rules;
}

// Of equal pods in the same subgroups, the lower ranks start first.
bool follows_ranks(const TreePuzzle& puzzle, PodBits some, PodBits available) {
  for (int late = 0; late < std::ssize(puzzle.pods); ++late) {
    for (int early = 0; has_pod(some, late) && early < late; ++early) {
      bool is_alike = has_pod(available & ~some, early) &&
                      puzzle.pods[early].kind == puzzle.pods[late].kind &&
                      has_pod(puzzle.leaders, early) == has_pod(puzzle.leaders, late);
      for_each_branch(puzzle.root, [&](const Branch& branch) {
        is_alike = is_alike && has_pod(branch.pods, early) == has_pod(branch.pods, late);
      });
      if (is_alike) return false;
    }
  }
  return true;
}

// Some pods that must share a domain.
struct SharedDomain {
  PodBits pods;
  std::string_view key;
};

std::vector<SharedDomain> shared_domains(const TreePuzzle& puzzle) {
  std::vector<SharedDomain> all;
  for_each_branch(puzzle.root, [&](const Branch& branch) {
    for (const std::string& key : branch.topology.required) all.push_back({branch.pods, key});
    for (const SliceRule& rule : branch.topology.slices) {
      for (int pod = 0, rank = 0; rule.required && pod < std::ssize(puzzle.pods); ++pod) {
        if (!has_pod(branch.pods, pod)) continue;
        if (rank++ % rule.size == 0) all.push_back({0, rule.key});
        all.back().pods |= 1U << pod;
      }
    }
  });
  return all;
}

// Negative if the host is in none.
int domain_under(const TreePuzzle& puzzle, int host, std::string_view key) {
  const TreePuzzle::Host& at = puzzle.hosts[host];
  if (key == kHostname) return host;
  if (key == kBlock) return at.block;
  return at.rack == kNowhere ? kNowhere : at.block * 10 + at.rack;
}

// Whether the pod may join those that `nodes` has.
bool may_join(const TreePuzzle& puzzle, const std::vector<SharedDomain>& rules,
              const TreePuzzle::Nodes& nodes, int pod, int host) {
  TreePuzzle::Host left = puzzle.hosts[host];
  const TreePuzzle::Kind& kind = puzzle.pods[pod].kind;
  int gpus = kind.gpus;
  for (size_t other = 0; other < nodes.size(); ++other) {
    if (nodes[other] == kNowhere) continue;
    gpus += puzzle.pods[other].kind.gpus;
    if (kind.is_apart && puzzle.pods[other].kind.is_apart && left.rack != kNowhere &&
        puzzle.hosts[nodes[other]].rack == left.rack)
      return false;
    if (nodes[other] != host) continue;
    left.gpus -= puzzle.pods[other].kind.gpus;
    left.cpus -= puzzle.pods[other].kind.cpus;
  }
  if (gpus > puzzle.gpu_limit.value_or(gpus) || left.gpus < kind.gpus || left.cpus < kind.cpus ||
      (kind.pool != kNowhere && kind.pool != left.pool))
    return false;
  for (const SharedDomain& rule : rules) {
    if (!has_pod(rule.pods, pod)) continue;
    const int domain = domain_under(puzzle, host, rule.key);
    if (domain < 0) return false;
    for (int other = 0; other < std::ssize(nodes); ++other) {
      if (has_pod(rule.pods, other) && nodes[other] != kNowhere &&
          domain_under(puzzle, nodes[other], rule.key) != domain)
        return false;
    }
  }
  return true;
}

TreePuzzle::Nodes started_nodes(const TreePuzzle& puzzle) {
  TreePuzzle::Nodes nodes;
  for (const TreePuzzle::Member& pod : puzzle.pods) nodes.push_back(pod.host);
  return nodes;
}

struct EveryLayout {
  const TreePuzzle& puzzle;
  bool may_split_roles;
  bool wants_tightest;
  std::vector<SharedDomain> rules = shared_domains(puzzle);
  TreePuzzle::Nodes nodes = started_nodes(puzzle);
  std::optional<TreePuzzle::Spans> best;

  void place(PodBits left) {
    if (best && (!wants_tightest || puzzle.spans(nodes) >= *best)) return;
    if (left == 0) {
      best = puzzle.spans(nodes);
      return;
    }
    const int pod = std::countr_zero(left);
    for (int host = 0; host < std::ssize(puzzle.hosts); ++host) {
      if (!may_join(puzzle, rules, nodes, pod, host)) continue;
      nodes[pod] = host;
      if (may_split_roles || !puzzle.splits_a_role(1U << pod, nodes)) place(left & (left - 1));
      nodes[pod] = kNowhere;
    }
  }
};

std::string describe_branch(const Branch& branch, const std::string& indent) {
  std::string text = fmt::format(
      "{}{:010b} min {} children {}{} required {} preferred {}", indent, branch.pods,
      branch.min_pods, branch.min_children.value_or(-1), branch.is_topology_only ? " only" : "",
      fmt::join(branch.topology.required, ""), fmt::join(branch.topology.preferred, ""));
  for (const SliceRule& rule : branch.topology.slices)
    text += fmt::format(" slices {} {} {}", rule.size, rule.key, rule.required);
  text += '\n';
  for (const Branch& child : branch.children) text += describe_branch(child, indent + "  ");
  return text;
}

}  // namespace

TreePuzzle::TreePuzzle(int seed) {
  Dice dice(seed);
  const int models = dice.chance(25) ? 2 : 1;
  for (int n = dice.roll(3, 7); n > 0; --n) {
    hosts.push_back({dice.roll(0, 1), dice.chance(5) ? kNowhere : dice.roll(0, 2), dice.roll(0, 1),
                     dice.roll(1, models), dice.pick({2, 4, 5, 6, 7, 8, 8}),
                     dice.pick({24, 40, 64})});
  }
  std::vector<Kind> kinds;
  for (int n = dice.roll(1, 4); n > 0; --n) {
    kinds.push_back({dice.pick({0, 1, 2, 2, 3, 3, 4, 5, 8}), dice.pick({4, 8, 24}),
                     dice.chance(20) ? dice.roll(0, 1) : kNowhere, dice.chance(8)});
  }
  const int size = dice.roll(3, 10);
  for (int i = 0; i < size; ++i) {
    pods.push_back({i > 0 && dice.chance(40) ? pods.back().kind : dice.pick(kinds)});
    if (dice.chance(5)) leaders |= 1U << i;
  }
  root = roll_branch(dice, 0, size, 0);
  if (dice.chance(15)) gpu_limit = dice.roll(4, 20);

  const int started_percent = dice.chance(25) ? 30 : 0;
  const std::vector<SharedDomain> rules = shared_domains(*this);
  for (int i = 0; i < size; ++i) {
    const int host = dice.roll(0, static_cast<int>(hosts.size()) - 1);
    if (dice.chance(started_percent) && may_join(*this, rules, started_nodes(*this), i, host))
      pods[i].host = host;
    pods[i].is_gated = pods[i].host == kNowhere && dice.chance(2);
  }
}

PodBits TreePuzzle::started() const {
  Set set = 0;
  for (size_t i = 0; i < pods.size(); ++i) set |= pods[i].host == kNowhere ? 0 : 1U << i;
  return set;
}

bool TreePuzzle::may_start(Set some) const {
  const MinimumRules rules = minimum_rules(*this);
  return (some & ~rules.available) == 0 && rules.is_met(root, some) &&
         rules.pods_left_short(some, false) == 0;
}

bool TreePuzzle::is_valid(Set some, const Nodes& nodes) const {
  const std::vector<SharedDomain> rules = shared_domains(*this);
  Nodes so_far = started_nodes(*this);
  for (int pod = 0; pod < std::ssize(pods); ++pod) {
    if (!has_pod(some, pod)) continue;
    if (!may_join(*this, rules, so_far, pod, nodes[pod])) return false;
    so_far[pod] = nodes[pod];
  }
  return true;
}

// A role that has started on several models is split already.
bool TreePuzzle::splits_a_role(Set some, const Nodes& nodes) const {
  for (int pod = 0; pod < std::ssize(pods); ++pod) {
    if (!has_pod(some, pod) || pods[pod].kind.gpus == 0) continue;
    unsigned models = 0;
    unsigned before = 0;
    for (size_t other = 0; other < pods.size(); ++other) {
      Kind kind = pods[other].kind;
      kind.is_apart = pods[pod].kind.is_apart;
      if (kind != pods[pod].kind || nodes[other] == kNowhere) continue;
      models |= 1U << hosts[nodes[other]].model;
      if (pods[other].host != kNowhere) before |= 1U << hosts[nodes[other]].model;
    }
    if (std::popcount(models) > 1 && std::popcount(before) <= 1) return true;
  }
  return false;
}

TreePuzzle::Spans TreePuzzle::spans(const Nodes& nodes) const {
  std::array<unsigned, 3> used{};
  for (const int host : nodes) {
    if (host == kNowhere) continue;
    const int rack = domain_under(*this, host, kRack);
    used[0] |= 1U << hosts[host].block;
    used[1] |= 1U << (rack < 0 ? 20 + host : rack);
    used[2] |= 1U << host;
  }
  return {std::popcount(used[0]), std::popcount(used[1]), std::popcount(used[2])};
}

bool TreePuzzle::has_layout(bool may_split_roles) const {
  const Set available = minimum_rules(*this).available;
  std::vector<Set> failed;
  for (Set some = 0; some <= available; ++some) {
    const auto is_part = [&](Set part) { return (part & ~some) == 0; };
    if ((some & ~available) != 0 || std::ranges::any_of(failed, is_part) ||
        !follows_ranks(*this, some, available) || !may_start(some))
      continue;
    EveryLayout search{*this, may_split_roles, false};
    search.place(some);
    if (search.best) return true;
    failed.push_back(some);
  }
  return false;
}

std::optional<TreePuzzle::Spans> TreePuzzle::tightest(Set some, bool may_split_roles) const {
  EveryLayout search{*this, may_split_roles, true};
  search.place(some);
  return search.best;
}

std::string TreePuzzle::describe() const {
  std::string text;
  for (const Host& host : hosts) {
    text += fmt::format("host: block {} rack {} pool {} model {} gpus {} cpus {}\n", host.block,
                        host.rack, host.pool, host.model, host.gpus, host.cpus);
  }
  for (const Member& pod : pods) {
    text += fmt::format("pod: gpus {} cpus {} pool {} host {}{}{}\n", pod.kind.gpus, pod.kind.cpus,
                        pod.kind.pool, pod.host, pod.is_gated ? " gated" : "",
                        pod.kind.is_apart ? " apart" : "");
  }
  return text + fmt::format("leaders {:010b}, limit {}\n", leaders, gpu_limit.value_or(-1)) +
         describe_branch(root, "");
}

}  // namespace platoon::test
