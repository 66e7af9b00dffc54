#pragma once

#include <span>

#include "scheduler/placement/progress.h"

// Places members whose rules depend on each other, asking the rules again as it goes. On failure
// the layout is unchanged. Trying one choice after another uses up `steps`.
namespace platoon {

// With `follows_preferences`, each member takes a node that scores best by its stated preferences.
// With `progress` it may throw Pause, unless the transaction is a trial.
bool fill_stepwise(Layout& layout, std::span<const Role> roles, DomainId within,
                   bool follows_preferences, int64_t& steps, Progress* progress);

// Tries every order and every node, for a few members.
bool search_orders(Layout& layout, std::span<const Role> roles, DomainId within, int64_t& steps);

}  // namespace platoon
