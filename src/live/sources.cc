#include "live/sources.h"
#include "codec/kinds.h"

namespace platoon {
namespace {

Result<Decoded<Observation>> read_pod(Encoded object) {
  return decode_pod(object).map([](DecodedPod pod) {
    return Decoded<Observation>{{.event = std::move(pod.value),
                                 .wait_reason = std::move(pod.wait_reason),
                                 .wait_message = std::move(pod.wait_message)},
                                std::move(pod.warnings)};
  });
}

template <class T>
Result<Decoded<Observation>> observed(Result<Decoded<T>> decoded) {
  if (!decoded) return fail(decoded.error());
  return Decoded<Observation>{{std::move(decoded->value)}, std::move(decoded->warnings)};
}

}  // namespace

// Pods are not filtered by phase: one that finishes would look deleted, and gangs count those.
std::vector<Source> sources() {
  std::vector<Source> all = {
      {{"/api/v1/pods"},
       read_pod,
       [](const kube::Identity& id) { return PodDeleted{id.uid}; },
       false},
      {{"/api/v1/nodes"},
       [](Encoded object) { return observed(decode_node(object)); },
       [](const kube::Identity& id) { return NodeDeleted{id.name}; }},
      {{.path = "/apis/scheduling.x-k8s.io/v1alpha1/podgroups",
        .protobuf = false,
        .optional = true},
       [](Encoded object) { return observed(decode_pod_group(object)); },
       [](const kube::Identity& id) {
         return PodGroupDeleted{id.ns, id.name};
       }},
  };
  for (const ObjectKind& kind : object_kinds()) {
    all.push_back({{.path = kind.path(kind.versions.front()),
                    .protobuf = !kind.is_optional,
                    .optional = kind.is_optional},
                   [&kind](Encoded object) {
                     return kind.decode(object).map([](ObjectChange change) {
                       return Decoded<Observation>{{std::move(change)}};
                     });
                   },
                   [&kind](const kube::Identity& id) { return kind.deletion(id.ns, id.name); }});
  }
  return all;
}

}  // namespace platoon
