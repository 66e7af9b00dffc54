#include "cli/queue_warnings.h"

#include <algorithm>
#include <map>

#include "model/queue_checks.h"

namespace platoon {

std::vector<std::string> queue_warnings(const SchedulerOptions& options,
                                        std::span<const ObjectChange> changes,
                                        std::span<const Node> nodes) {
  if (!options.has_queues) return {};
  // By key, as in the engine, so that the same one of two with one name counts.
  std::map<std::string_view, std::shared_ptr<const QueueSpec>> objects;
  for (const ObjectChange& change : changes) {
    if (change.is<QueueSpec>()) objects[change.key] = change.as<QueueSpec>();
  }
  std::vector<QueueSpec> queues = options.policy.queues;
  const std::vector<std::string> known = queue_faults(queues);
  for (const auto& [key, spec] : objects) {
    if (spec) queues.push_back(*spec);
  }
  std::vector<std::string> faults = queue_faults(queues);
  std::erase_if(faults,
                [&](const std::string& fault) { return std::ranges::count(known, fault) > 0; });
  std::ranges::move(unknown_models(queues, nodes), std::back_inserter(faults));
  return faults;
}

}  // namespace platoon
