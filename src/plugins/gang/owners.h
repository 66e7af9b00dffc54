#pragma once

// The objects that make a pod, as its labels and its controller tell them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/workload.h"
#include "scheduler/plugin.h"

namespace platoon {

namespace operator_keys {
inline constexpr std::string_view kJobSetName = "jobset.sigs.k8s.io/jobset-name";
inline constexpr std::string_view kLwsName = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view kLwsGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr std::string_view kLwsGroupKey = "leaderworkerset.sigs.k8s.io/group-key";
inline constexpr std::string_view kLwsWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index";
}  // namespace operator_keys

struct Owner {
  std::string kind;  // Empty if the pod has no owner.
  std::string name;
  const Workload* workload = nullptr;  // Null if it is not known.

  std::string title() const { return kind + ' ' + name; }
};

Owner find_owner(std::string kind, std::string_view name, const std::string& ns,
                 const ObjectLookup& objects);
// A Deployment stands for its ReplicaSets.
Owner controller_of(const Pod& pod, const ObjectLookup& objects);
// The operator's object that describes the pod's whole job, such as the JobSet above its Job.
Owner operator_of(const Pod& pod, const ObjectLookup& objects);

// Those of an owner and of the known objects above it, nearest first.
std::vector<const Lineage*> lineages_from(const Owner& owner, const std::string& ns,
                                          const ObjectLookup& objects);
// Whether any of those has an annotation of which `is_wanted` says so.
bool is_marked_from(const Owner& owner, const std::string& ns, const ObjectLookup& objects,
                    bool (*is_wanted)(const Labels& annotations));

// The name of the owner's role that the pod has. Empty if all its pods are alike.
std::string role_of(const Pod& pod);
// The pods of one LeaderWorkerSet replica, from its leader's annotation or its owner; else 0.
int replica_size(const Pod& pod, const Owner& owner);

}  // namespace platoon
