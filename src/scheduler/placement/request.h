#pragma once

#include <span>
#include <vector>

#include "scheduler/gang_spec.h"
#include "scheduler/placement/compact.h"
#include "scheduler/placement/layout.h"

namespace platoon {

// The view of a GangSpec that one call of the Placer needs: only the members to be placed now, with
// label keys resolved to the levels of one domain tree.
struct PlacementRequest {
  std::vector<Member> members;  // By rank.
  // The nodes of the members that are placed already. kNoDomain for a node that is gone.
  std::vector<DomainId> anchors;
  LevelSet required = 0;
  LevelSet preferred = 0;

  // Set only if the members are interchangeable and fill whole slices.
  std::vector<Slicing> slices;
  // Set instead if some members have rules of their own. Each member is then in exactly one part.
  std::vector<PlacementRequest> parts;
};

// A member that was placed earlier, and that the others should join.
struct Anchor {
  const Pod* pod;
  NodeId node;
};

// `members` are some of the ready ones, by rank.
PlacementRequest placement_request(const GangSpec& spec, std::span<const Member> members,
                                   std::span<const Anchor> anchors, const DomainTree& tree,
                                   bool with_preferred_slices);

// Whether the required rules hold with the members on these nodes, which exist.
bool keeps_rules(const PlacementRequest& request, const DomainTree& tree,
                 const absl::flat_hash_map<const Pod*, NodeId>& nodes);

// The same rules, with a part for each of the widest slices.
PlacementRequest split_into_slices(const PlacementRequest& request);

}  // namespace platoon
