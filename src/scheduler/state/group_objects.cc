#include "scheduler/state/group_objects.h"

#include "model/workload.h"

namespace platoon {

void GroupObjects::observe(const ObjectChange& change, absl::flat_hash_set<Group*>& affected) {
  if (!change.is<PodGroup>() && !change.is<Workload>() && !change.is<PriorityClass>() &&
      !change.is<TopologyAliases>())
    return;
  const auto entry = entries_.try_emplace(std::string(change.kind) + ' ' + change.key).first;
  entry->second.object = change.object;
  affected.insert(entry->second.askers.begin(), entry->second.askers.end());
  if (!change.object && entry->second.askers.empty()) entries_.erase(entry);
}

const void* GroupObjects::find(std::string_view kind, const std::string& key, Group& asker) {
  auto& [name, entry] = *entries_.try_emplace(std::string(kind) + ' ' + key).first;
  if (entry.askers.insert(&asker).second) lookups_[&asker].push_back(name);
  return entry.object.get();
}

void GroupObjects::forget(Group& asker) {
  const auto lookups = lookups_.extract(&asker);
  if (!lookups) return;
  for (const std::string& name : lookups.mapped()) {
    const auto entry = entries_.find(name);
    entry->second.askers.erase(&asker);
    if (!entry->second.object && entry->second.askers.empty()) entries_.erase(entry);
  }
}

}  // namespace platoon
