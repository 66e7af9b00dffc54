#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/node_selector.h"
#include "model/pod_affinity.h"

namespace platoon {

// A selector's In requirements. Labels that match the selector meet every one of them.
std::vector<Requirement> anchors_of(const LabelSelector& selector);
std::vector<Requirement> anchors_of(const NodeSelector& selector);

// Indexes items by their selectors, so that a lookup by labels skips most of those that cannot
// match.
template <class Item>
class LabelIndex {
 public:
  void add(Item item, std::span<const Requirement> anchors) {
    if (anchors.empty()) {
      anywhere_.insert(item);
      return;
    }
    // The emptiest bucket gives lookups the fewest false candidates.
    const Requirement* best = &anchors.front();
    for (const Requirement& anchor : anchors) {
      if (bucket_size(anchor) < bucket_size(*best)) best = &anchor;
    }
    for (const std::string& value : best->values) buckets_[best->key][value].insert(item);
  }

  void remove(Item item, std::span<const Requirement> anchors) {
    anywhere_.erase(item);
    for (const Requirement& anchor : anchors) {
      auto& by_value = buckets_[anchor.key];
      for (const std::string& value : anchor.values) {
        by_value[value].erase(item);
        if (by_value[value].empty()) by_value.erase(value);
      }
      if (by_value.empty()) buckets_.erase(anchor.key);
    }
  }

  bool empty() const { return anywhere_.empty() && buckets_.empty(); }
  bool has_only_key(std::string_view key) const {
    return anywhere_.empty() && buckets_.size() == buckets_.count(key);
  }

  // Visits the items whose selectors may match, in no particular order.
  template <class Visit>
  void for_each_candidate(const Labels& labels, Visit visit) const {
    for (const Item& item : anywhere_) visit(item);
    for (const auto& [key, by_value] : buckets_) {
      const auto value = labels.find(key);
      const auto bucket = value ? by_value.find(*value) : by_value.end();
      if (bucket == by_value.end()) continue;
      for (const Item& item : bucket->second) visit(item);
    }
  }

 private:
  size_t bucket_size(const Requirement& anchor) const {
    const auto by_value = buckets_.find(anchor.key);
    if (by_value == buckets_.end()) return 0;
    const auto bucket = by_value->second.find(anchor.values.front());
    return bucket == by_value->second.end() ? 0 : bucket->second.size();
  }

  std::set<Item> anywhere_;
  std::map<std::string, std::map<std::string, std::set<Item>, std::less<>>, std::less<>> buckets_;
};

}  // namespace platoon
