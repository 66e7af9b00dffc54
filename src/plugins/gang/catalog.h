#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "model/object.h"
#include "scheduler/plugin.h"

namespace platoon {

// Tells the offline commands which gang the engine takes a pod for, from the same objects.
class GangCatalog {
 public:
  GangCatalog() = default;
  explicit GangCatalog(std::span<const ObjectChange> objects);

  void observe(const ObjectChange& change);

  std::optional<Membership> membership_of(Pod pod) const;
  // "namespace/name" of the pod's gang, or of the pod.
  std::string job_of(const Pod& pod) const;
  // The pod with the marks of its owners.
  Pod adopted(Pod pod) const;
  // The keys of those owners.
  std::set<std::string> owners_of(Pod pod) const;
  // The minimum of a gang of these pods, if none had started. There is at least one.
  int minimum_of(std::span<const Pod* const> pods) const;

 private:
  ObjectLookup lookup() const;

  std::map<std::pair<std::string_view, std::string>, std::shared_ptr<const void>> objects_;
};

}  // namespace platoon
