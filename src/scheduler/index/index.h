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
  using Evaluator = std::shared_ptr<const ShapeEvaluator>;

  // A tree, and what tells it from the others whatever the nodes are. It is valid until a node
  // comes, goes or changes its labels.
  struct View {
    std::shared_ptr<const DomainTree> tree;
    const NetworkPlugin* network = nullptr;
    std::vector<std::string> extra_keys;
  };

  explicit Index(const Cluster& cluster) : cluster_(&cluster), resources_(cluster) {}

  // The tree of the network's levels, which may be null, in which all of `keys` are levels too.
  View view(const NetworkPlugin* network, std::vector<std::string> keys);
  ResourceTable& resources() { return resources_; }

  // Valid until trim(). It has yet to be opened on the view's tree.
  Ranking& find(const Evaluator& evaluator, const View& view, const Rules& rules);
  // The same, up to date.
  Ranking& ranking(const Evaluator& evaluator, const View& view, const Rules& rules = {});
  // The same for pods that must also stay on the nodes of one class.
  Ranking& ranking(const Evaluator& evaluator, const View& view, Rules rules,
                   const NodeClass& only);

  // Now and then drops the rankings of shapes that no pod has any more, and those that were used
  // least recently.
  void trim();
  // Searches that have yielded need their rankings again, so while there are any it keeps more.
  void set_has_searches(bool has_searches) { has_searches_ = has_searches; }

 private:
  using TreeKey = std::pair<const NetworkPlugin*, std::vector<std::string>>;
  using RankingKey = std::tuple<const ShapeEvaluator*, TreeKey, Rules>;
  using Rankings = std::list<std::pair<RankingKey, Ranking>>;

  const std::shared_ptr<DomainTree>& tree(const TreeKey& key);

  const Cluster* cluster_;
  ResourceTable resources_;
  std::map<TreeKey, std::shared_ptr<DomainTree>> trees_;
  uint64_t trees_made_ = 0;
  Rankings rankings_;  // Most recently used first.
  std::map<RankingKey, Rankings::iterator> places_;
  size_t trim_at_ = 0;
  bool has_searches_ = false;
  RulePool<NodeClass, NodeClassRule> class_rules_;
};

}  // namespace platoon
