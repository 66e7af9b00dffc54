#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "scheduler/state/group.h"

namespace platoon {

// The names that queues count by. GPUs count in thousandths. Those of claims and MIG slices count
// as nvidia.com/gpu, of which a MIG name or a model names a part.
class QuotaKeys {
 public:
  struct Key {
    std::string name;
    QuotaKey whole = 0;  // Itself, unless it names a part of another.
    int64_t unit = 1;    // What one of those that people write counts for.
    bool is_gpu = false;
    std::string model;
    std::vector<QuotaKey> by_model;  // Its parts that some queue names.
  };

  explicit QuotaKeys(const Cluster& cluster) : cluster_(cluster) {}

  QuotaKey size() const { return static_cast<QuotaKey>(keys_.size()); }
  const Key& operator[](QuotaKey key) const { return keys_[key]; }
  QuotaKey key_of(std::string_view name);
  bool is_whole(QuotaKey key) const { return keys_[key].whole == key; }
  const std::vector<QuotaKey>& whole_gpus() const { return whole_gpus_; }

  // An amount as people write it, in the measure of the tallies, and back.
  int64_t measure(QuotaKey key, int64_t amount) const;
  double in_units(QuotaKey key, double amount) const {
    return amount / static_cast<double>(keys_[key].unit);
  }

  // Adds what a pod counts for on a node of that GPU model, which may be empty.
  void add(Charges& charges, const Pod& pod, std::string_view model);
  Charges charges_of(const Pod& pod, std::string_view model = "");
  Charges charges_of(const Node& node);

  // The whole GPU resources among the charges.
  std::vector<QuotaKey> gpus_in(std::span<const Charge> charges) const;

 private:
  void add(Charges& charges, const Resource& resource, std::string_view model);
  void add(Charges& charges, QuotaKey key, int64_t amount, std::string_view model) const;

  const Cluster& cluster_;
  std::deque<Key> keys_;
  std::vector<QuotaKey> whole_gpus_;
  absl::flat_hash_map<std::string, QuotaKey> by_name_;
};

// What a group needs next: its minimum, or else one more pod.
std::vector<const Pod*> next_pods(const Group& group);

}  // namespace platoon
