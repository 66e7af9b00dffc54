#pragma once

#include "config/registry.h"

namespace platoon {

// The whole `platoon` program. A build with plugins of its own passes a registry that has them.
int cli_main(int argc, char** argv, const Registry& registry = {});

}  // namespace platoon
