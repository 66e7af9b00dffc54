#pragma once

// Searches for a layout of mixed roles within one domain. On success the members are added to
// `layout`; otherwise it is unchanged.

#include <cstdint>
#include <span>

#include "scheduler/placement/layout.h"

namespace platoon {

inline constexpr int kMaxSmallGang = 8;

// For up to kMaxSmallGang members: finds a layout on the fewest nodes whenever there is one with at
// most `max_nodes`.
bool search_small(Layout& layout, std::span<const Role> roles, DomainId within, int max_nodes);

// Backtracks until `steps` run out. If it fails with steps left, there is no layout.
bool search_large(Layout& layout, std::span<const Role> roles, DomainId within, int64_t& steps);

// A quick test that can only rule a domain out: its nodes have enough of each resource in all.
bool has_enough_in_total(const Cluster& cluster, std::span<const Role> roles, DomainId within);

}  // namespace platoon
