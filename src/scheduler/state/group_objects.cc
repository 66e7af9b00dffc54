#include "scheduler/state/group_objects.h"

#include "model/workload.h"

namespace platoon {
namespace {

constexpr Duration kCheckAgainAfter = std::chrono::seconds(5);
// The pods of a deleted owner have lost its marks, and must not start before they are deleted too.
constexpr Duration kCollectedWithin = std::chrono::minutes(1);

std::string entry_name(std::string_view kind, std::string_view key) {
  std::string name;
  name.reserve(kind.size() + key.size() + 1);
  return std::move(name.append(kind).append(1, ' ').append(key));
}

template <class T>
bool keeps_lineage(const void* before, const ObjectChange& change) {
  return change.is<T>() && static_cast<const T*>(before)->lineage == change.as<T>()->lineage;
}

}  // namespace

GroupObjects::Entry& GroupObjects::entry_for(std::string_view kind, std::string_view key) {
  std::string name = entry_name(kind, key);
  auto found = entries_.find(name);
  if (found == entries_.end())
    found = entries_.insert(std::make_unique<Entry>(Entry{std::move(name)})).first;
  return **found;
}

const void* GroupObjects::peek(std::string_view kind, std::string_view key) const {
  const auto found = entries_.find(entry_name(kind, key));
  return found == entries_.end() ? nullptr : (*found)->object.get();
}

void GroupObjects::drop_if_unused(const Entry& entry) {
  if (!entry.object && entry.groups.empty() && entry.pods.empty() && entry.unsettled == 0)
    entries_.erase(entries_.find(entry.name));
}

std::vector<TrackedPod*> GroupObjects::observe(const ObjectChange& change,
                                               absl::flat_hash_set<Group*>& affected) {
  if (const auto absent = change.as<OwnerAbsent>()) {
    Entry& entry = entry_for(Workload::kKind, change.key);
    entry.absent_for = std::max(entry.absent_for, absent->pods_until);
    entry.checked_at.reset();
    for (const TrackedPod* pod : entry.pods) {
      if (pod->group != nullptr && pod->awaits_bind()) affected.insert(pod->group);
    }
    drop_if_unused(entry);
  }
  if (!change.is<PodGroup>() && !change.is<Workload>() && !change.is<PriorityClass>() &&
      !change.is<TopologyAliases>() && !change.is<KindAccess>())
    return {};
  is_live_ = is_live_ || change.is<KindAccess>();
  Entry& entry = entry_for(change.kind, change.key);
  const void* before = change.object ? entry.object.get() : nullptr;
  // Most changes of a workload are to a status that is not read.
  if (before != nullptr && change.is<Workload>() &&
      *static_cast<const Workload*>(before) == *change.as<Workload>())
    return {};
  std::vector<TrackedPod*> pods;
  if (before == nullptr ||
      !(keeps_lineage<Workload>(before, change) || keeps_lineage<PodGroup>(before, change)))
    pods.assign(entry.pods.begin(), entry.pods.end());
  std::ranges::sort(pods, Group::ByName());
  entry.is_deleted = entry.object && !change.object;
  entry.deleted_at.reset();
  entry.object = change.object;
  entry.checked_at.reset();
  affected.insert(entry.groups.begin(), entry.groups.end());
  drop_if_unused(entry);
  return pods;
}

const void* GroupObjects::find(std::string_view kind, const std::string& key, Group& asker) {
  Entry& entry = entry_for(kind, key);
  if (entry.groups.insert(&asker).second) by_group_[&asker].push_back(&entry);
  return entry.object.get();
}

void GroupObjects::forget(Group& asker) {
  const auto lookups = by_group_.extract(&asker);
  if (!lookups) return;
  for (Entry* entry : lookups.mapped()) {
    entry->groups.erase(&asker);
    drop_if_unused(*entry);
  }
}

const void* GroupObjects::find(std::string_view kind, const std::string& key, Lookups& lookups) {
  Entry& entry = entry_for(kind, key);
  if (std::ranges::count(lookups, &entry) == 0) {
    lookups.push_back(&entry);
    ++entry.unsettled;
  }
  return entry.object.get();
}

void GroupObjects::settle(TrackedPod* asker, Lookups lookups) {
  if (const auto earlier = by_pod_.extract(asker)) {
    for (Entry* entry : earlier.mapped()) {
      entry->pods.erase(asker);
      drop_if_unused(*entry);
    }
  }
  for (Entry* entry : lookups) {
    --entry->unsettled;
    if (asker != nullptr) entry->pods.insert(asker);
    drop_if_unused(*entry);
  }
  if (asker != nullptr && !lookups.empty()) by_pod_[asker] = std::move(lookups);
}

std::optional<Time> GroupObjects::awaits_owner(const TrackedPod& pod, Time now) {
  const auto lookups = is_live_ ? by_pod_.find(&pod) : by_pod_.end();
  if (lookups == by_pod_.end()) return std::nullopt;
  for (Entry* entry : lookups->second) {
    if (entry->object || !entry->name.starts_with(Workload::kKind)) continue;
    const std::string_view key = std::string_view(entry->name).substr(Workload::kKind.size() + 1);
    const auto access =
        entries_.find(entry_name(KindAccess::kKind, key.substr(0, key.find(':') + 1)));
    const auto* known = access == entries_.end()
                            ? nullptr
                            : static_cast<const KindAccess*>((*access)->object.get());
    if (known == nullptr || known->state != KindAccess::State::kReadable) continue;
    if (entry->is_deleted) {
      entry->deleted_at = entry->deleted_at.value_or(now);
      if (now < *entry->deleted_at + kCollectedWithin) return *entry->deleted_at + kCollectedWithin;
    }
    if (pod.created <= entry->absent_for) continue;
    if (!entry->checked_at || *entry->checked_at + kCheckAgainAfter <= now) {
      entry->checked_at = now;
      const TrackedPod* newest = std::ranges::max(entry->pods, {}, &TrackedPod::created);
      checks_.push_back({std::string(key), known->path, newest->created});
    }
    return *entry->checked_at + kCheckAgainAfter;
  }
  return std::nullopt;
}

bool GroupObjects::misses(const Group& group, std::string_view kind,
                          std::string_view prefix) const {
  const std::string start = entry_name(kind, prefix);
  const auto has_missed = [&](const auto& lookups, const auto* asker) {
    const auto found = lookups.find(asker);
    return found != lookups.end() && std::ranges::any_of(found->second, [&](const Entry* entry) {
             // Only the keys of coscheduling have no prefix, and those have no colon.
             return !entry->object && entry->name.starts_with(start) &&
                    entry->name.find(':', start.size()) == std::string::npos;
           });
  };
  return has_missed(by_group_, &group) ||
         std::ranges::any_of(group.pods,
                             [&](const TrackedPod* pod) { return has_missed(by_pod_, pod); });
}

void GroupObjects::announce(const Group& group, absl::flat_hash_set<Group*>& affected) const {
  const auto found =
      group.membership ? entries_.find(entry_name(kGang, group.key)) : entries_.end();
  if (found != entries_.end()) affected.insert((*found)->groups.begin(), (*found)->groups.end());
}

}  // namespace platoon
