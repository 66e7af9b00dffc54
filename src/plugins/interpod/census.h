#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "model/label_index.h"
#include "scheduler/rule_plugin.h"

namespace platoon {

// The pods that meet all of some terms, whatever the terms' topology keys.
struct PodQuery {
  std::vector<PodAffinityTerm> terms;
  std::string controller;  // If set, the uid of theirs.
  bool skips_terminating = false;

  auto operator<=>(const PodQuery&) const = default;
};

// How many of some pods there are in each domain of a node label, or on each node if `key` is
// empty.
class Tally {
 public:
  Tally(PodQuery query, std::string key) : query_(std::move(query)), key_(std::move(key)) {}
  // The pods of `all` that are not in `except`. It follows those two, and costs nothing to keep.
  Tally(PodQuery query, std::shared_ptr<const Tally> all, std::shared_ptr<const Tally> except)
      : query_(std::move(query)),
        key_(all->key()),
        all_(std::move(all)),
        except_(std::move(except)) {}

  const PodQuery& query() const { return query_; }
  const std::string& key() const { return key_; }
  // 0 for a node without the label.
  int count(const NodeState& node) const;
  bool empty() const { return all_ ? all_->pods_ == except_->pods_ : pods_ == 0; }

  // Differs whenever other domains have pods, and is equal again once a change is undone.
  uint64_t fingerprint() const {
    if (!all_) return domains_;
    return except_->pods_ == 0 ? all_->domains_ : all_->seats_ - except_->seats_;
  }
  // Equal whenever each domain has as many pods.
  uint64_t seats() const { return all_ ? all_->seats_ - except_->seats_ : seats_; }

 private:
  friend class Census;

  std::optional<std::string_view> domain_of(const NodeState& node) const;
  void add(const NodeState& node, int sign);
  void clear();

  PodQuery query_;
  std::string key_;
  absl::flat_hash_map<std::string, int> counts_;
  std::shared_ptr<const Tally> all_;
  std::shared_ptr<const Tally> except_;
  int pods_ = 0;
  // Sums of the domains' hashes: once for each that has pods, and once for each pod.
  uint64_t domains_ = 0;
  uint64_t seats_ = 0;
};

// A term that a pod on a node has, as it bears on newcomers.
struct HeldTerm {
  enum class Kind { kRepels, kAttracts, kPrefers };

  Kind kind;
  PodAffinityTerm term;
  int weight = 0;  // For kPrefers.
  // Exclusive jobs each repel all pods with a label but for their own value. Then `term` is what
  // they have in common. It stands for all of them, or with a value for those that spare that one.
  std::string spared_key;
  std::optional<std::string> spared_value;

  auto operator<=>(const HeldTerm&) const = default;
};

std::vector<HeldTerm> terms_of(const Pod& pod);
inline bool have_same_terms(const Pod& a, const Pod& b) {
  return a.affinity == b.affinity && a.anti_affinity == b.anti_affinity &&
         a.preferred_pods == b.preferred_pods;
}

// Keeps tallies up to date as pods come and go. Only the first use of a label key, or a selector
// without a value or key that pods must have, looks at all pods.
class Census final : public ReservePlugin, public WatchPlugin {
 public:
  // The pods that have one term.
  struct Holders {
    HeldTerm held;
    Tally tally;
  };

  // Each lives for as long as it is held.
  std::shared_ptr<const Tally> tally(const PodQuery& query, const std::string& key,
                                     const Cluster& cluster);
  // For each of the pod's terms.
  std::vector<std::shared_ptr<Holders>> holders_of(const Pod& pod);

  bool has_holders() const { return !holders_.empty(); }
  // Those whose term names the pod, in the order of their terms. Some may be empty.
  std::vector<std::shared_ptr<const Holders>> holders_about(const Pod& pod) const;
  // Those of them that repel it, and do not spare it.
  std::shared_ptr<const Tally> hostile_among(const std::shared_ptr<const Holders>& holders,
                                             const Pod& pod);
  bool matches(const PodQuery& query, const Pod& pod) const;

  // Whether each domain of the key is one node.
  bool is_per_node(std::string_view key) const {
    return key == kHostname && shared_hostnames_ == 0;
  }

  void reserve(const Pod& pod, const NodeState& node) override { count(pod, node, 1); }
  void unreserve(const Pod& pod, const NodeState& node) override { count(pod, node, -1); }
  uint64_t checksum() const override;
  std::string audit(const Cluster& cluster) const override;
  void count_node(const Node& node, int sign) override;
  bool observe(const ObjectChange& change) override;

 private:
  using Seats = absl::flat_hash_map<const Pod*, const NodeState*>;
  using ByValue = absl::flat_hash_map<std::string, Seats>;

  std::shared_ptr<const Tally> difference(const PodQuery& query, std::shared_ptr<const Tally> all,
                                          std::shared_ptr<const Tally> except);
  const std::shared_ptr<Holders>& open(const HeldTerm& held);
  bool matches(const PodAffinityTerm& term, const Pod& pod) const;
  void count(const Pod& pod, const NodeState& node, int sign);
  void recount(Tally& tally);
  const ByValue& pods_by(const std::string& key);
  void sweep();

  const Cluster* cluster_ = nullptr;
  std::map<std::pair<PodQuery, std::string>, std::shared_ptr<Tally>> tallies_;
  LabelIndex<Tally*> tally_index_;
  std::map<std::pair<const Tally*, const Tally*>, std::shared_ptr<const Tally>> differences_;
  std::map<HeldTerm, std::shared_ptr<Holders>> holders_;
  LabelIndex<const std::shared_ptr<Holders>*> holder_index_;
  // The members of a gang follow each other, and a term may be long.
  Pod last_holder_;
  std::vector<std::shared_ptr<Holders>> last_holders_;
  size_t sweep_at_ = 0;
  std::map<std::string, ByValue> pods_;  // By label key. The empty key stands for the controller.
  absl::flat_hash_map<std::string, Labels> namespaces_;
  absl::flat_hash_map<std::string, int> hostnames_;
  int shared_hostnames_ = 0;
};

}  // namespace platoon
