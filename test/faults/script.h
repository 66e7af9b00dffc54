#pragma once

// The queues, nodes and jobs of a fault simulation. Its times are short, so that minimum and
// maximum run times pass within one run.

#include "sharing/scene.h"
#include "support/dice.h"

namespace platoon::test {

// Without nodes and jobs.
Scene random_script(Dice& dice);
void add_random_node(Scene& script, Dice& dice, bool has_claims);
// Its pods wait, and all have the same size.
void add_random_job(Scene& script, Dice& dice, bool has_claims);

}  // namespace platoon::test
