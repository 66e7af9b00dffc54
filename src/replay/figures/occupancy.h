#pragma once

#include "replay/figures/figures.h"

namespace platoon {

// Fills in the figures that are sums over time. `figures.by_queue` has its entries, sorted by name.
void measure_occupancy(const Scenario& scenario, const History& history, Figures& figures);

}  // namespace platoon
