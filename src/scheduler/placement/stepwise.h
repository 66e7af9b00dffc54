#pragma once

#include <span>

#include "scheduler/placement/layout.h"

// Seats members whose rules depend on each other, asking the rules again as it goes. On failure
// the trial is as it was. Trying one choice after another uses up `steps`.
namespace platoon {

// With `follows_wishes`, each member takes a node that its stated preferences like best.
bool fill_stepwise(Layout& layout, std::span<const Role> roles, DomainId within,
                   bool follows_wishes, int64_t& steps);

// Tries every order and every node, for a few members.
bool search_orders(Layout& layout, std::span<const Role> roles, DomainId within, int64_t& steps);

}  // namespace platoon
