#pragma once

#include <span>
#include <vector>

#include "scheduler/placement/compact.h"
#include "scheduler/placement/layout.h"
#include "scheduler/plugin.h"

namespace platoon {

// Members that are placed together, and their topology rules in terms of one tree.
struct PlacementRequest {
  std::vector<Member> members;  // By rank.
  // The nodes of those that are placed already. kNoDomain for a node that is gone.
  std::vector<DomainId> anchors;
  LevelSet required = 0;
  LevelSet preferred = 0;

  // Only if the members are interchangeable and fill whole slices.
  std::vector<Slicing> slices;
  // Otherwise, if some members have further rules: all of them, divided by those rules.
  std::vector<PlacementRequest> parts;
};

struct Anchor {
  const Pod* pod;
  NodeId node;
};

// The label keys that the rules name.
std::vector<std::string> topology_keys(const Admission& admission);
bool has_preferred_slices(const Admission& admission);

// `members` are some of the ready ones, by rank.
PlacementRequest placement_request(const Admission& admission, std::span<const Member> members,
                                   std::span<const Anchor> anchors, const DomainTree& tree,
                                   bool with_preferred_slices);

// Whether the required rules hold with the members on these nodes, which exist.
bool keeps_rules(const PlacementRequest& request, const DomainTree& tree,
                 const absl::flat_hash_map<const Pod*, NodeId>& nodes);

// The same rules, with a part for each of the widest slices.
PlacementRequest split_into_slices(const PlacementRequest& request);

}  // namespace platoon
