#include "plugins/interpod/affinity.h"

#include "plugins/interpod/mates.h"

namespace platoon {
namespace {

using Holders = std::shared_ptr<const Census::Holders>;

bool has_pods(const Tallies& tallies, const NodeState& node) {
  return std::ranges::any_of(tallies, [&](const auto& tally) { return tally->count(node) > 0; });
}

bool are_empty(const Tallies& tallies) {
  return std::ranges::all_of(tallies, [](const auto& tally) { return tally->empty(); });
}

uint64_t fingerprint_of(const Tallies& tallies) {
  uint64_t mixed = 0;
  for (const auto& tally : tallies) mixed = 31 * mixed + tally->fingerprint();
  return mixed;
}

struct Demands {
  Tallies wanted;   // The pods that meet all its affinity terms, by each term's key.
  Tallies shunned;  // By its anti-affinity terms.
  Tallies hostile;  // Other pods' anti-affinity to it.
  Tallies wanting;  // Which affinity terms of its attempt's pods it matches.
  bool wants_itself = false;
  bool is_one_per_node = false;
  bool are_hostnames_unique = false;
  Ties ties;

  auto operator<=>(const Demands&) const = default;
};

class Required final : public Constraint {
 public:
  explicit Required(const Demands& demands) : Constraint(demands.ties), demands_(demands) {}

  Fit filter(const NodeState& node) const override {
    if (!is_attracted(node) || has_pods(demands_.shunned, node) || has_pods(demands_.hostile, node))
      return Fit::no();
    return demands_.is_one_per_node && node.node().labels.contains(kHostname) ? Fit{1} : Fit::yes();
  }

  std::string rejection(const NodeState& node) const override {
    if (!is_attracted(node)) return "node(s) didn't match pod affinity rules";
    return has_pods(demands_.shunned, node)
               ? "node(s) didn't match pod anti-affinity rules"
               : "node(s) didn't satisfy existing pods anti-affinity rules";
  }

  uint64_t epoch() const override {
    uint64_t mixed = 0;
    for (const Tallies* tallies : {&demands_.wanted, &demands_.shunned, &demands_.hostile}) {
      for (const auto& tally : *tallies) {
        if (!demands_.are_hostnames_unique || tally->key() != kHostname)
          mixed = 31 * mixed + tally->fingerprint();
      }
    }
    return 2 * mixed + (is_first() ? 1 : 0);
  }

  uint64_t fingerprint() const override { return fingerprint_of(demands_.wanted); }
  uint64_t repellers() const override {
    return 31 * fingerprint_of(demands_.shunned) + fingerprint_of(demands_.hostile);
  }

  std::vector<std::string> founding_keys() const override {
    std::vector<std::string> keys;
    for (const auto& tally : demands_.wanting) {
      if (tally->empty()) keys.push_back(tally->key());
    }
    return keys;
  }

  std::vector<std::string> confining_keys() const override {
    std::vector<std::string> keys;
    if (!is_first()) return keys;
    for (const auto& tally : demands_.wanted) keys.push_back(tally->key());
    return keys;
  }

 private:
  // Among pods with affinity to each other, the first to be placed may go anywhere.
  bool is_first() const { return demands_.wants_itself && are_empty(demands_.wanted); }

  bool is_attracted(const NodeState& node) const {
    const bool goes_anywhere = is_first();
    return std::ranges::all_of(demands_.wanted, [&](const auto& tally) {
      return goes_anywhere ? node.node().labels.contains(tally->key()) : tally->count(node) > 0;
    });
  }

  Demands demands_;
};

struct Pulls {
  std::vector<std::pair<std::shared_ptr<const Tally>, int>> weights;
  bool are_hostnames_unique = false;
  bool is_stated = false;
  Ties ties;

  auto operator<=>(const Pulls&) const = default;
};

class Preferred final : public Preference {
 public:
  explicit Preferred(const Pulls& pulls) : Preference(pulls.ties), pulls_(pulls) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    int64_t sum = 0;
    for (const auto& [tally, weight] : pulls_.weights) sum += int64_t{weight} * tally->count(node);
    return sum;
  }

  // Upstream divides in floating point, which rounds some whole results down.
  int normalize(int64_t raw, const Range& range) const override {
    if (range.most == range.least) return 0;
    return static_cast<int>(kMaxScore * (static_cast<double>(raw - range.least) /
                                         static_cast<double>(range.most - range.least)));
  }

  bool is_stated() const override { return pulls_.is_stated; }

  uint64_t epoch() const override {
    uint64_t sum = 0;
    for (const auto& [tally, weight] : pulls_.weights) {
      if (!pulls_.are_hostnames_unique || tally->key() != kHostname)
        sum = 31 * sum + tally->seats();
    }
    return sum;
  }

 private:
  Pulls pulls_;
};

// The terms of the pods of an attempt, which bear on the others once they are seated.
std::set<Holders> own_holders(std::span<const Pod* const> pods, Census& census) {
  std::set<Holders> own;
  for (size_t i = 0; pods.size() > 1 && i < pods.size(); ++i) {
    for (const auto& holders : census.holders_of(*pods[i])) own.insert(holders);
  }
  return own;
}

bool is_repelled_by_mates(const Pod& pod, const Holders& holders, const std::set<Holders>& own) {
  const HeldTerm& common = holders->held;
  if (!own.contains(holders) || common.spared_key.empty()) return own.contains(holders);
  return std::ranges::any_of(own, [&](const Holders& some) {
    const HeldTerm& held = some->held;
    return held.spared_value && held.spared_key == common.spared_key && held.term == common.term &&
           pod.labels.find(held.spared_key) != *held.spared_value;
  });
}

std::shared_ptr<const Tally> tally_of(const Holders& holders) { return {holders, &holders->tally}; }

bool has_terms(const Pod* pod) {
  return !pod->affinity.empty() || !pod->anti_affinity.empty() || !pod->preferred_pods.empty();
}

}  // namespace

struct InterPodAffinity::Pools {
  RulePool<Demands, Required> required;
  RulePool<Pulls, Preferred> preferred;
};

InterPodAffinity::InterPodAffinity(Args args, Census& census)
    : args_(args), census_(census), pools_(std::make_unique<Pools>()) {}
InterPodAffinity::~InterPodAffinity() = default;

Constraints InterPodAffinity::constrain(std::span<const Pod* const> pods, const Cluster& cluster) {
  if (!census_.has_holders() && std::ranges::none_of(pods, has_terms)) return {};
  const std::set<Holders> own = own_holders(pods, census_);
  Mates mates(pods, census_);
  std::vector<Tallies> wanted(pods.size());
  std::vector<Tallies> shunned(pods.size());
  for (size_t i = 0; i < pods.size(); ++i) {
    if (i > 0 && have_same_terms(*pods[i], *pods[i - 1])) {
      wanted[i] = wanted[i - 1];
      shunned[i] = shunned[i - 1];
      continue;
    }
    for (const PodAffinityTerm& term : pods[i]->affinity)
      wanted[i].push_back(census_.tally({pods[i]->affinity}, term.topology_key, cluster));
    for (const PodAffinityTerm& term : pods[i]->anti_affinity)
      shunned[i].push_back(census_.tally({{term}}, term.topology_key, cluster));
  }
  std::vector<Tallies> wanting = mates.counters(wanted);
  std::map<const Tally*, bool> opens;  // Whether it counts a mate that it does not confine.

  size_t next = 0;
  return for_each_pod<Constraints>(pods, [&](const Pod& pod) -> std::shared_ptr<const Constraint> {
    const size_t i = next++;
    Demands demands{.wanted = wanted[i],
                    .shunned = std::move(shunned[i]),
                    .wanting = std::move(wanting[i]),
                    .are_hostnames_unique = census_.is_per_node(kHostname)};
    Ties& ties = demands.ties;
    ties.affects_peers = !demands.wanting.empty();
    if (!demands.wanted.empty()) {
      const Tally& tally = *demands.wanted.front();
      const std::vector<size_t>& counted = mates.counted_by(tally);
      const auto [entry, added] = opens.try_emplace(&tally);
      if (added)
        entry->second =
            std::ranges::any_of(counted, [&](size_t mate) { return wanted[mate] != wanted[i]; });
      demands.wants_itself = census_.matches(tally.query(), pod);
      ties = {ties.affects_peers || !counted.empty(),
              entry->second || (!counted.empty() && !demands.wants_itself)};
    }
    for (const auto& counted : demands.shunned) {
      const Tally& tally = *counted;
      if (census_.is_per_node(tally.key())) {
        demands.is_one_per_node = demands.is_one_per_node || census_.matches(tally.query(), pod);
      } else if (!mates.counted_by(tally).empty()) {
        ties.affects_peers = true;
      }
    }
    for (const Holders& holders : census_.holders_about(pod)) {
      if (holders->held.kind != HeldTerm::Kind::kRepels) continue;
      const bool is_own = is_repelled_by_mates(pod, holders, own);
      std::shared_ptr<const Tally> hostile = census_.hostile_among(holders, pod);
      if (!is_own && hostile->empty()) continue;
      demands.hostile.push_back(std::move(hostile));
      ties.affects_peers =
          ties.affects_peers || (is_own && !census_.is_per_node(holders->tally.key()));
    }
    if (pod.affinity.empty() && pod.anti_affinity.empty() && demands.hostile.empty() &&
        !ties.affects_peers)
      return nullptr;
    return pools_->required.get(demands);
  });
}

Preferences InterPodAffinity::prefer(std::span<const Pod* const> pods, const Cluster& cluster) {
  if (!census_.has_holders() && std::ranges::none_of(pods, has_terms)) return {};
  const std::set<Holders> own = own_holders(pods, census_);
  Mates mates(pods, census_);
  const Pod* last = nullptr;
  decltype(Pulls::weights) last_weights;
  return for_each_pod<Preferences>(pods, [&](const Pod& pod) -> std::shared_ptr<const Preference> {
    if (args_.ignores_others && pod.preferred_pods.empty()) return nullptr;
    Pulls pulls{.are_hostnames_unique = census_.is_per_node(kHostname),
                .is_stated = !pod.preferred_pods.empty()};
    if (last == nullptr || last->preferred_pods != pod.preferred_pods) {
      last_weights.clear();
      for (const auto& [term, weight] : pod.preferred_pods)
        last_weights.emplace_back(census_.tally({{term}}, term.topology_key, cluster), weight);
    }
    last = &pod;
    pulls.weights = last_weights;
    for (const auto& [tally, weight] : pulls.weights) {
      if (!mates.counted_by(*tally).empty()) pulls.ties.affects_peers = true;
    }
    for (const Holders& holders : census_.holders_about(pod)) {
      const HeldTerm& held = holders->held;
      const bool prefers = held.kind == HeldTerm::Kind::kPrefers;
      const bool is_own = prefers && own.contains(holders);
      const int weight = held.kind == HeldTerm::Kind::kAttracts ? args_.hard_weight : held.weight;
      if (weight == 0 || (!is_own && holders->tally.empty())) continue;
      pulls.weights.emplace_back(tally_of(holders), weight);
      pulls.is_stated = pulls.is_stated || prefers;
      pulls.ties.affects_peers = pulls.ties.affects_peers || is_own;
    }
    return pulls.weights.empty() ? nullptr : pools_->preferred.get(pulls);
  });
}

}  // namespace platoon
