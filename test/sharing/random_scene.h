#pragma once

#include "sharing/scene.h"
#include "support/dice.h"

namespace platoon::test {

// A nearly full cluster of a few nodes, with one to three waiting jobs.
Scene random_scene(Dice& dice);

}  // namespace platoon::test
