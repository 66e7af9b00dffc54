#include "cli/commands.h"

namespace platoon {

void add_explain(CLI::App& /*app*/, Invocation& /*invocation*/) {}
void add_queues(CLI::App& /*app*/, Invocation& /*invocation*/) {}

}  // namespace platoon
