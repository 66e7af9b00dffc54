#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "plugins/interpod/census.h"
#include "scheduler/state/cluster.h"

namespace platoon {

// The pods of one spread constraint in each domain, counting only the nodes that its policies let
// in. It catches up with the cluster when it is asked, at the cost of the change.
class Spreading {
 public:
  struct Scope {
    std::shared_ptr<const Tally> pods;  // By node.
    std::string key;
    // What a node must have to count.
    std::vector<std::string> all_keys;
    Labels node_selector;
    std::optional<NodeSelector> node_affinity;
    std::optional<std::vector<Toleration>> tolerations;

    auto operator<=>(const Scope&) const = default;
  };

  Spreading(Scope scope, const Cluster& cluster) : scope_(std::move(scope)), cluster_(cluster) {}

  const Scope& scope() const { return scope_; }
  bool has_all_keys(const NodeState& node) const { return sync().nodes[node.id()].has_all_keys; }
  // A number for the node's value of the key, or -1.
  int domain_of(const NodeState& node) const { return sync().nodes[node.id()].domain; }
  int count(int domain) const { return sync().domains[domain].pods; }
  // The pods of the emptiest domain; 0 if there are fewer than `min_domains`.
  int least(int min_domains) const;

  // Rises when the count of a domain of several nodes changes.
  uint64_t changes() const { return sync().changes; }
  uint64_t fingerprint() const { return sync().fingerprint; }

 private:
  struct Entry {
    int domain = -1;
    int pods = 0;
    bool has_all_keys = false;
    bool counts = false;

    bool operator==(const Entry&) const = default;
  };
  struct Domain {
    std::string name;
    int nodes = 0;
    int counted_nodes = 0;
    int pods = 0;
  };
  struct State {
    Cluster::Version version = 0;
    std::vector<Entry> nodes;
    std::map<std::string, int, std::less<>> numbers;
    std::vector<Domain> domains;
    std::vector<int> free_numbers;
    std::map<int, int> domains_by_pods;  // Those with a node that counts.
    int counted_domains = 0;
    uint64_t changes = 0;
    uint64_t fingerprint = 0;
  };

  const State& sync() const;
  Entry read(const Node& node) const;
  void free_if_empty(int number) const;
  void add(const Entry& entry, int sign) const;

  Scope scope_;
  const Cluster& cluster_;
  mutable State state_;
};

}  // namespace platoon
