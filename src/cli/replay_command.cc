#include "cli/commands.h"

namespace platoon {

void add_replay(CLI::App& /*app*/, Invocation& /*invocation*/) {}

}  // namespace platoon
