#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/object.h"
#include "scheduler/plugin.h"

// The stages for rules that reach beyond one shape and one node. For each attempt a plugin gives
// the pods that it concerns a rule. Pods that get the same rules count as interchangeable and share
// cached answers, also from one attempt to the next, so a plugin should reuse rules: see RulePool.
namespace platoon {

// How a rule depends on the other pods of its attempt.
struct Ties {
  // Placing one of them can change its answer on other nodes, or turn a no into a yes.
  bool affects_peers = false;
  // Placing one of them can turn a no into a yes.
  bool non_monotonic = false;

  auto operator<=>(const Ties&) const = default;
};

class Rule {
 public:
  explicit Rule(Ties ties = {}) : ties_(ties) {}
  virtual ~Rule() = default;

  const Ties& ties() const { return ties_; }
  // Changes whenever an answer may have changed for a node that has not changed itself.
  virtual uint64_t epoch() const { return 0; }

 private:
  Ties ties_;
};

class Constraint : public Rule {
 public:
  using Rule::Rule;

  virtual Fit filter(const NodeState& node) const = 0;
  virtual std::string rejection(const NodeState& node) const = 0;
  // Whether it keeps the pod off the node whatever else runs.
  virtual bool bars(const NodeState& /*node*/) const { return false; }
  // Set if it says no to all other nodes, which then need not be asked.
  virtual std::optional<Hosts> only_hosts() const { return std::nullopt; }
  // Why no node at all will do, if that is so.
  virtual std::string obstacle() const { return ""; }
  // A waiting pod is tried again when this changes. A rollback must restore it.
  virtual uint64_t fingerprint() const { return 0; }
  // The same for the pods that can only keep it out. It is looked at only after a pod has left.
  virtual uint64_t repellers() const { return 0; }
  // The node labels whose values the next pod would fix for the others of its attempt.
  virtual std::vector<std::string> founding_keys() const { return {}; }
  // Those of which all pods under this rule must share one value, whichever other pods go.
  virtual std::vector<std::string> confining_keys() const { return {}; }
};

class Preference : public Rule {
 public:
  // Of the raw scores of the nodes that pass every filter.
  struct Range {
    int64_t least = 0;
    int64_t most = 0;

    bool operator==(const Range&) const = default;
  };

  using Rule::Rule;

  // Nothing gives the node 0, and leaves it out of the range.
  virtual std::optional<int64_t> raw_score(const NodeState& node) const = 0;
  // From 0 to kMaxScore.
  virtual int normalize(int64_t raw, const Range& range) const = 0;
  // Whether somebody asked for it. For a gang it then outranks compactness.
  virtual bool is_stated() const { return true; }
  // If so, every change has all nodes scored anew, after a call of survey().
  virtual bool needs_survey() const { return false; }
  virtual void survey(std::span<const NodeState* const> /*feasible*/) const {}
};

// One for each pod, which may be null, or else none at all.
using Constraints = std::vector<std::shared_ptr<const Constraint>>;
using Preferences = std::vector<std::shared_ptr<const Preference>>;

// In both, `pods` are the ready members of one group. The cluster outlives the rules.
class ConstraintPlugin : public virtual Plugin {
 public:
  virtual Constraints constrain(std::span<const Pod* const> pods, const Cluster& cluster) = 0;
};

class PreferencePlugin : public virtual Plugin {
 public:
  virtual Preferences prefer(std::span<const Pod* const> pods, const Cluster& cluster) = 0;
};

// Follows objects other than pods.
class WatchPlugin : public virtual Plugin {
 public:
  // A node that changes leaves (-1) and comes again (+1).
  virtual void count_node(const Node& /*node*/, int /*sign*/) {}
  // Returns whether pods that wait under a constraint should be tried again.
  virtual bool observe(const ObjectChange& /*change*/) { return false; }
};

// Hands out one object for each key for as long as anybody holds it.
template <class Key, class Value>
class RulePool {
 public:
  // Makes it from the key and `more`.
  template <class... More>
  std::shared_ptr<const Value> get(const Key& key, More&&... more) {
    if (values_.size() >= sweep_at_) {
      std::erase_if(values_, [](const auto& entry) { return entry.second.use_count() == 1; });
      sweep_at_ = 2 * values_.size() + 16;
    }
    std::shared_ptr<const Value>& value = values_[key];
    if (!value) value = std::make_shared<const Value>(key, std::forward<More>(more)...);
    return value;
  }

 private:
  std::map<Key, std::shared_ptr<const Value>> values_;
  size_t sweep_at_ = 0;
};

// The answer of a plugin whose `rule_for(pod)` is null for most pods.
template <class Answer, class RuleFor>
Answer for_each_pod(std::span<const Pod* const> pods, RuleFor rule_for) {
  Answer answer;
  for (size_t i = 0; i < pods.size(); ++i) {
    typename Answer::value_type rule = rule_for(*pods[i]);
    if (!rule) continue;
    answer.resize(pods.size());
    answer[i] = std::move(rule);
  }
  return answer;
}

}  // namespace platoon
