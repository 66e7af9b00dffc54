#include "record/collections.h"

#include <fmt/format.h>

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

Result<std::vector<Collection>> find_collections(
    kube::Client& client, const std::function<void(const std::string&)>& warn,
    const std::stop_token& stop) {
  kube::Discovery discovery(client);
  std::vector<Collection> found;
  std::vector<std::string> absent;
  std::vector<std::string> forbidden;
  for (const ObjectKind& kind : recorded_kinds()) {
    kube::Response answer{.status = 404};
    for (const std::string_view version : kind.versions) {
      // A server checks the permission first, and would call an absent kind forbidden.
      if (!kind.group.empty() && discovery.serves(kind.api_version(version), stop) == false)
        continue;
      answer = client.send(
          {.path = kind.path(version) + "?limit=1", .timeout = std::chrono::seconds(20)}, stop);
      if (answer.ok()) found.push_back({&kind, version});
      if (answer.status != 404) break;
    }
    if (answer.ok()) continue;
    const std::string name =
        fmt::format("{}{}{}", kind.plural, kind.group.empty() ? "" : ".", kind.group);
    if (kind.kind == "Pod" || kind.kind == "Node" ||
        (answer.status != 403 && answer.status != 404)) {
      return fail(fmt::format("{}: cannot list {}: {}",
                              printable(client.connection().server.text()), name,
                              answer.describe()));
    }
    (answer.status == 403 ? forbidden : absent).push_back(name);
  }
  if (!absent.empty()) warn(fmt::format("{}: {}", kAbsentKinds, fmt::join(absent, ", ")));
  if (!forbidden.empty()) {
    warn(fmt::format("skipped, since listing them is forbidden, so placements may differ: {}",
                     fmt::join(forbidden, ", ")));
  }
  return found;
}

}  // namespace platoon
