#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/index/node_class.h"
#include "scheduler/index/ranking.h"

namespace platoon {

// Keeps domain trees and rankings between attempts, within a bound on memory.
class Index {
 public:
  // A tree, and what tells it from the others whatever the nodes are.
  struct View {
    std::shared_ptr<const DomainTree> tree;
    const NetworkPlugin* network = nullptr;
    std::vector<std::string> extra_keys;
  };

  explicit Index(const Cluster& cluster) : cluster_(&cluster) {}

  // The tree of the network's levels, which may be null, in which all of `keys` are levels too.
  View view(const NetworkPlugin* network, std::vector<std::string> keys);

  // Up to date, and valid until trim().
  Ranking& ranking(const std::shared_ptr<const ShapeEvaluator>& evaluator, const View& view,
                   const Rules& rules = {});

  // The same for pods that must also stay on the nodes of one class.
  Ranking& ranking(const std::shared_ptr<const ShapeEvaluator>& evaluator, const View& view,
                   Rules rules, const NodeClass& only);

  // Drops the rankings that were used least recently.
  void trim();

 private:
  using TreeKey = std::pair<const NetworkPlugin*, std::vector<std::string>>;
  using RankingKey = std::tuple<const ShapeEvaluator*, TreeKey, Rules>;
  using Rankings = std::list<std::pair<RankingKey, Ranking>>;

  const std::shared_ptr<const DomainTree>& tree(const TreeKey& key);

  const Cluster* cluster_;
  Cluster::Version layout_version_ = 0;
  std::map<TreeKey, std::shared_ptr<const DomainTree>> trees_;
  Rankings rankings_;  // Most recently used first.
  std::map<RankingKey, Rankings::iterator> places_;
  RulePool<NodeClass, NodeClassRule> class_rules_;
};

}  // namespace platoon
