#include "live/sources.h"

#include "codec/old_devices.h"

namespace platoon {
namespace {

Result<Decoded<Observation>> read_pod(Encoded object) {
  return decode_pod(object).map([](DecodedPod pod) {
    return Decoded<Observation>{{.event = std::move(pod.value),
                                 .wait_reason = std::move(pod.wait_reason),
                                 .wait_message = std::move(pod.wait_message),
                                 .is_running = pod.is_running,
                                 .outlook = std::move(pod.outlook)},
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
std::vector<Source> sources(kube::Discovery& discovery) {
  std::vector<Source> all = {
      {{"/api/v1/pods"},
       read_pod,
       [](const kube::Identity& id) { return PodDeleted{id.uid}; },
       false},
      {{"/api/v1/nodes"},
       [](Encoded object) { return observed(decode_node(object)); },
       [](const kube::Identity& id) { return NodeDeleted{id.name}; }},
  };
  for (const ObjectKind& kind : object_kinds()) {
    all.push_back({{.path = kind.path(kind.versions.front()),
                    .protobuf = !kind.is_optional,
                    .optional = kind.is_optional},
                   [&kind](Encoded object) {
                     return kind.decode(object).map([&](ObjectChange change) {
                       std::string json(change.is<PodGroup>() ? object.bytes : "");
                       return Decoded<Observation>{
                           {.event = std::move(change), .group_json = std::move(json)}};
                     });
                   },
                   [&kind](const kube::Identity& id) { return kind.deletion(id.ns, id.name); },
                   true,
                   &kind});
    if (!kind.is_optional) continue;
    // A job can tell that its owner is missing, but not that a quota or a taint is.
    all.back().options.accepts_refusal =
        kind.model_kind != QueueSpec::kKind && kind.group != kResourceGroup;
    all.back().options.locate = [&kind, &discovery](const std::stop_token& stop) {
      return discovery
          .version_of(kind.group, kind.plural, kind.versions, unreadable_versions(kind.group), stop)
          .map([&](const std::string& version) {
            return version.empty() ? "" : kind.path(version);
          });
    };
  }
  for (Source& source : all) source.options.gather_time = std::chrono::milliseconds(10);
  return all;
}

}  // namespace platoon
