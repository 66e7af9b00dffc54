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
  // The slices of a subgroup that has parts too. They cut across those, and do not guide the
  // search.
  std::vector<PlacementRequest> overlaps;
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

// Whether the required rules hold with the members on these nodes, which exist. With
// `with_preferred`, so must the preferred rules of the parts.
bool keeps_rules(const PlacementRequest& request, const DomainTree& tree,
                 const absl::flat_hash_map<const Pod*, NodeId>& nodes, bool with_preferred = false);

// The narrowest domain that holds all anchors whose node exists; kNoDomain without any.
DomainId around_anchors(const PlacementRequest& request, const DomainTree& tree);

// Those that have started have the least choice, and come first. Then come those that need the
// most.
std::vector<const PlacementRequest*> parts_in_order(const PlacementRequest& request);

// The same rules, with a part for each of the widest slices.
PlacementRequest split_into_slices(const PlacementRequest& request);

}  // namespace platoon
