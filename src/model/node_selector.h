#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

namespace platoon {

struct Requirement {
  std::string key;
  std::string op;  // In, NotIn, Exists, DoesNotExist, Gt or Lt.
  std::vector<std::string> values;

  auto operator<=>(const Requirement&) const = default;
};

// Matches a node that meets all its requirements. An empty or malformed term matches none.
struct NodeSelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> fields;

  bool matches(std::string_view node_name, const Labels& node_labels) const;
  auto operator<=>(const NodeSelectorTerm&) const = default;
};

// Matches a node that any of its terms matches.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  bool matches(std::string_view node_name, const Labels& node_labels) const;
  auto operator<=>(const NodeSelector&) const = default;
};

struct PreferredNodes {
  NodeSelectorTerm term;
  int weight = 0;

  auto operator<=>(const PreferredNodes&) const = default;
};

}  // namespace platoon
