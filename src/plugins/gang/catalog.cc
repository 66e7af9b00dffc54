#include "plugins/gang/catalog.h"

#include "model/marks/reading.h"
#include "model/workload.h"
#include "plugins/gang/gang.h"
#include "plugins/gang/membership.h"

namespace platoon {

GangCatalog::GangCatalog(std::span<const ObjectChange> objects) {
  for (const ObjectChange& change : objects) observe(change);
}

void GangCatalog::observe(const ObjectChange& change) {
  if (change.is<Workload>() || change.is<PodGroup>() || change.is<PriorityClass>())
    objects_[{change.kind, change.key}] = change.object;
}

ObjectLookup GangCatalog::lookup() const {
  return {[this](std::string_view kind, const std::string& key) {
    const auto found = objects_.find({kind, key});
    return found == objects_.end() ? nullptr : found->second.get();
  }};
}

std::optional<Membership> GangCatalog::membership_of(Pod pod) const {
  disinherit(pod);
  return adopt_pod(pod, lookup());
}

std::string GangCatalog::job_of(const Pod& pod) const {
  const std::optional<Membership> membership = membership_of(pod);
  return membership ? pod.ns + '/' + membership->name : pod.key();
}

Pod GangCatalog::adopted(Pod pod) const {
  disinherit(pod);
  adopt_pod(pod, lookup());
  return pod;
}

std::set<std::string> GangCatalog::owners_of(Pod pod) const {
  std::set<std::string> keys;
  adopt_pod(pod, {[&, objects = lookup()](std::string_view kind, const std::string& key) {
              if (kind == Workload::kKind) keys.insert(key);
              return objects.look_up(kind, key);
            }});
  return keys;
}

int GangCatalog::minimum_of(std::span<const Pod* const> pods) const {
  const std::optional<Membership> membership = membership_of(*pods.front());
  if (!membership) return 1;
  std::vector<Pod> marked;
  marked.reserve(pods.size());
  Members members{.membership = &*membership,
                  .objects = lookup(),
                  .nodes_with = [](std::string_view) { return 0; },
                  .is_waiting = [](const std::string&) { return false; }};
  for (const Pod* pod : pods) members.ready.push_back(&marked.emplace_back(adopted(*pod)));
  return Gang().admit(members).minimum;
}

}  // namespace platoon
