#include "plugins/interpod/spread.h"

#include <cmath>

#include "plugins/interpod/mates.h"
#include "plugins/interpod/spreading.h"

namespace platoon {
namespace {

struct Limit {
  std::shared_ptr<const Spreading> spreading;
  int max_skew;
  int min_domains;
  bool counts_itself;

  auto operator<=>(const Limit&) const = default;
};

struct Limits {
  std::vector<Limit> all;
  Tallies counters;  // Which spread constraints of its attempt's pods count this one.
  bool is_default = false;
  Ties ties;

  auto operator<=>(const Limits&) const = default;
};

class Hard final : public Constraint {
 public:
  explicit Hard(const Limits& limits) : Constraint(limits.ties), limits_(limits) {}

  Fit filter(const NodeState& node) const override {
    return broken(node) == nullptr ? Fit::yes() : Fit::no();
  }

  std::string rejection(const NodeState& node) const override {
    const bool has_label = broken(node)->spreading->domain_of(node) >= 0;
    return std::string("node(s) didn't match pod topology spread constraints") +
           (has_label ? "" : " (missing required label)");
  }

  uint64_t epoch() const override {
    uint64_t mixed = 0;
    for (const Limit& limit : limits_.all) {
      mixed = (mixed * 1'000'003 + limit.spreading->changes()) * 1'000'003 +
              limit.spreading->least(limit.min_domains);
    }
    return mixed;
  }

  uint64_t fingerprint() const override {
    uint64_t mixed = 0;
    for (const Limit& limit : limits_.all) mixed = 31 * mixed + limit.spreading->fingerprint();
    return mixed;
  }

 private:
  const Limit* broken(const NodeState& node) const {
    for (const Limit& limit : limits_.all) {
      const Spreading& spreading = *limit.spreading;
      const int domain = spreading.domain_of(node);
      if (domain < 0) return &limit;
      const int after = spreading.count(domain) + (limit.counts_itself ? 1 : 0);
      if (after - spreading.least(limit.min_domains) > limit.max_skew) return &limit;
    }
    return nullptr;
  }

  Limits limits_;
};

// Upstream's arithmetic: a pod weighs more the more domains the feasible nodes are in.
class Soft final : public Preference {
 public:
  explicit Soft(const Limits& limits) : Preference(limits.ties), limits_(limits) {}

  bool is_stated() const override { return !limits_.is_default; }
  bool needs_survey() const override { return true; }

  void survey(std::span<const NodeState* const> feasible) const override {
    weights_.clear();
    for (const Limit& limit : limits_.all) {
      const bool by_node = limit.spreading->scope().key == kHostname;
      std::vector<bool> seen;
      int domains = 0;
      for (const NodeState* node : feasible) {
        if (is_ignored(*node)) continue;
        const size_t slot = by_node ? node->id() : limit.spreading->domain_of(*node) + 1;
        if (slot >= seen.size()) seen.resize(2 * slot + 1);
        domains += seen[slot] ? 0 : 1;
        seen[slot] = true;
      }
      weights_.push_back(std::log(domains + 2));
    }
  }

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    if (is_ignored(node)) return std::nullopt;
    double sum = 0;
    for (size_t i = 0; i < limits_.all.size(); ++i) {
      const Spreading& spreading = *limits_.all[i].spreading;
      const int domain = spreading.domain_of(node);
      if (domain < 0) continue;
      const int pods = spreading.scope().key == kHostname ? spreading.scope().pods->count(node)
                                                          : spreading.count(domain);
      sum += pods * weights_[i] + (limits_.all[i].max_skew - 1);
    }
    return std::llround(sum);
  }

  int normalize(int64_t raw, const Range& range) const override {
    return range.most == 0
               ? kMaxScore
               : static_cast<int>(kMaxScore * (range.most + range.least - raw) / range.most);
  }

 private:
  bool is_ignored(const NodeState& node) const {
    const Spreading& first = *limits_.all.front().spreading;
    return !first.scope().all_keys.empty() && !first.has_all_keys(node);
  }

  Limits limits_;
  mutable std::vector<double> weights_;  // By limit, as of the last survey.
};

bool is_replicated(const Pod& pod) {
  return pod.controller &&
         (pod.controller->kind == "ReplicaSet" || pod.controller->kind == "StatefulSet" ||
          pod.controller->kind == "ReplicationController");
}

}  // namespace

class PodTopologySpread::Builder {
 public:
  Builder(Args args, Census& census) : args_(std::move(args)), census_(census) {}

  // One for each pod, or none.
  std::vector<Limits> limits(std::span<const Pod* const> pods, bool hard, const Cluster& cluster) {
    if (std::ranges::all_of(pods, [&](const Pod* pod) { return constraints_of(*pod).empty(); }))
      return {};
    std::vector<Limits> all;
    std::vector<Tallies> tallies;
    Mates mates(pods, census_);
    for (const Pod* pod : pods) {
      Limits& own = all.emplace_back(limits_of(*pod, hard, cluster));
      Tallies& own_tallies = tallies.emplace_back();
      for (const Limit& limit : own.all) {
        own_tallies.push_back(limit.spreading->scope().pods);
        if (!mates.counted_by(*own_tallies.back()).empty()) own.ties = {true, hard};
      }
    }
    std::vector<Tallies> counters = mates.counters(tallies);
    for (size_t i = 0; hard && i < pods.size(); ++i) {
      all[i].counters = std::move(counters[i]);
      all[i].ties.affects_peers = all[i].ties.affects_peers || !all[i].counters.empty();
    }
    return all;
  }

  RulePool<Limits, Hard> hard_rules;
  RulePool<Limits, Soft> soft_rules;

 private:
  std::span<const SpreadConstraint> constraints_of(const Pod& pod) const {
    return pod.spread.empty() && !args_.defaults.empty() && is_replicated(pod) ? args_.defaults
                                                                               : pod.spread.get();
  }

  Limits limits_of(const Pod& pod, bool hard, const Cluster& cluster) {
    Limits limits{.is_default = pod.spread.empty()};
    std::vector<std::string> keys;
    for (const SpreadConstraint& constraint : constraints_of(pod)) {
      if (constraint.is_hard == hard && !(limits.is_default && args_.are_upstreams))
        keys.push_back(constraint.topology_key);
    }
    for (const SpreadConstraint& constraint : constraints_of(pod)) {
      if (constraint.is_hard != hard) continue;
      PodQuery query{{{constraint.selector, {pod.ns}}}, "", true};
      const bool counts_itself = limits.is_default || census_.matches(query, pod);
      if (limits.is_default) {
        query.terms[0].selector.emplace();
        query.controller = pod.controller->uid;
      } else if (constraint.selector && constraint.selector->empty()) {
        // It matches the pod itself, yet upstream counts no other by it.
        query.terms[0].selector.reset();
      }
      Spreading::Scope scope{census_.tally(query, "", cluster), constraint.topology_key, keys};
      if (constraint.honors_affinity) {
        scope.node_selector = pod.demand.node_selector;
        scope.node_affinity = pod.demand.required_node_affinity;
      }
      if (constraint.honors_taints) scope.tolerations = pod.demand.tolerations;
      limits.all.push_back({spreadings_.get(scope, cluster), constraint.max_skew,
                            constraint.min_domains, counts_itself});
    }
    return limits;
  }

  Args args_;
  Census& census_;
  RulePool<Spreading::Scope, Spreading> spreadings_;
};

PodTopologySpread::PodTopologySpread(Args args, Census& census)
    : builder_(std::make_unique<Builder>(std::move(args), census)) {}
PodTopologySpread::~PodTopologySpread() = default;

Constraints PodTopologySpread::constrain(std::span<const Pod* const> pods, const Cluster& cluster) {
  Constraints answer;
  for (const Limits& limits : builder_->limits(pods, true, cluster)) {
    answer.push_back(
        limits.all.empty() && limits.counters.empty() ? nullptr : builder_->hard_rules.get(limits));
  }
  return answer;
}

Preferences PodTopologySpread::prefer(std::span<const Pod* const> pods, const Cluster& cluster) {
  Preferences answer;
  for (const Limits& limits : builder_->limits(pods, false, cluster)) {
    answer.push_back(limits.all.empty() ? nullptr : builder_->soft_rules.get(limits));
  }
  return answer;
}

}  // namespace platoon
