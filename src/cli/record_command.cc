#include "cli/commands.h"

namespace platoon {

void add_record(CLI::App& /*app*/, Invocation& /*invocation*/) {}

}  // namespace platoon
