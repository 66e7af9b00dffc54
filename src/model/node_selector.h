#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

namespace platoon {

struct Requirement {
  std::string key;
  std::string op;  // In, NotIn, Exists, DoesNotExist, Gt or Lt.
  std::vector<std::string> values;

  bool matches(const Labels& labels) const;
  auto operator<=>(const Requirement&) const = default;
};

// Matches a node that meets all its requirements. An empty or malformed term matches none.
struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;

  bool matches(std::string_view node_name, const Labels& node_labels) const;
  auto operator<=>(const NodeSelectorTerm&) const = default;
};

// Each is a node's name, or its label kubernetes.io/hostname.
using Hosts = std::vector<std::string>;

// Matches a node that any of its terms matches.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  bool matches(std::string_view node_name, const Labels& node_labels) const;
  // Set if it can match no node but these.
  std::optional<Hosts> only_hosts() const;
  auto operator<=>(const NodeSelector&) const = default;
};

// For a node that must match all of them.
template <class Selectors>
std::optional<Hosts> only_hosts_of(const Selectors& selectors) {
  for (const NodeSelector& selector : selectors) {
    if (std::optional<Hosts> hosts = selector.only_hosts()) return hosts;
  }
  return std::nullopt;
}

struct PreferredNodes {
  NodeSelectorTerm term;
  int weight = 0;

  auto operator<=>(const PreferredNodes&) const = default;
};

}  // namespace platoon
