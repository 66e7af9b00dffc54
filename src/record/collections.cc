#include "record/collections.h"

#include <fmt/format.h>

#include "codec/old_devices.h"
#include "kubeclient/discovery.h"
#include "model/text.h"
#include "proto/workloads.pb.h"

namespace platoon {
namespace {

template <class Api>
ObjectKind recorded_as(ObjectKind kind) {
  kind.prototype = &Api::default_instance();
  return kind;
}

// One failure may be a passing one.
template <class Ask>
auto insist(const Ask& ask, const std::stop_token& stop) {
  constexpr int kTries = 3;
  auto result = ask();
  for (int tries = 1; !result && tries < kTries; ++tries) {
    if (kube::sleep_for(std::chrono::milliseconds(10), stop)) result = ask();
  }
  return result;
}

}  // namespace

const std::vector<ObjectKind>& recorded_kinds() {
  static const std::vector<ObjectKind> kinds = [] {
    std::vector<ObjectKind> all = {
        recorded_as<api::Node>({"Node", "", {"v1"}, "nodes"}),
        // For workloads that are simulated on top of the recording.
        recorded_as<api::LimitRange>({"LimitRange", "", {"v1"}, "limitranges", true, true}),
        recorded_as<api::ResourceQuota>(
            {"ResourceQuota", "", {"v1"}, "resourcequotas", true, true}),
        recorded_as<api::RuntimeClass>(
            {"RuntimeClass", "node.k8s.io", {"v1"}, "runtimeclasses", false, true})};
    all.insert(all.end(), object_kinds().begin(), object_kinds().end());
    all.push_back(recorded_as<api::Pod>({"Pod", "", {"v1"}, "pods", true}));
    return all;
  }();
  return kinds;
}

std::string Collection::path(const std::string& ns) const {
  std::string all = kind->path(version);
  return ns.empty() ? all : all.insert(all.rfind('/'), "/namespaces/" + kube::url_escape(ns));
}

Result<std::vector<Collection>> find_collections(
    kube::Client& client, const std::function<void(const std::string&)>& warn,
    const std::stop_token& stop, const std::string& ns) {
  kube::Discovery discovery(client);
  std::vector<Collection> found;
  std::vector<std::string> absent;
  std::vector<std::string> forbidden;
  for (const ObjectKind& kind : recorded_kinds()) {
    if (!ns.empty() && !kind.is_namespaced) continue;
    const Result<std::string> version = insist(
        [&] {
          return discovery.version_of(kind.group, kind.plural, kind.versions,
                                      unreadable_versions(kind.group), stop);
        },
        stop);
    if (version && version->empty()) {
      absent.push_back(kind.resource());
      continue;
    }
    int status = 0;
    const Result<void> listed = version.and_then([&](const std::string& served) {
      return insist(
          [&]() -> Result<void> {
            const kube::Response answer =
                client.send({.path = Collection{&kind, served}.path(ns) + "?limit=1",
                             .timeout = std::chrono::seconds(20)},
                            stop);
            status = answer.status;
            if (!answer.ok()) return fail(answer.describe());
            return {};
          },
          stop);
    });
    const bool is_needed = kind.kind == "Pod" || kind.kind == "Node";
    if (listed) {
      found.push_back({&kind, *version});
    } else if (status == 403 && !is_needed) {
      forbidden.push_back(kind.resource());
    } else if (status != 0 && kind.is_optional) {
      warn(fmt::format("skipped {}, so placements may differ: {}", kind.resource(),
                       listed.error().message));
    } else {
      return fail(fmt::format("{}: cannot list {}: {}",
                              printable(client.connection().server.text()), kind.resource(),
                              listed.error().message));
    }
  }
  if (!absent.empty()) warn(fmt::format("{}: {}", kAbsentKinds, fmt::join(absent, ", ")));
  if (!forbidden.empty()) {
    warn(fmt::format("skipped, since listing them is forbidden, so placements may differ: {}",
                     fmt::join(forbidden, ", ")));
  }
  return found;
}

}  // namespace platoon
