#include "live/group_requests.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "kubeclient/lease.h"
#include "kubeclient/url.h"

namespace platoon {
namespace {

using Json = nlohmann::json;

Json condition_of(const GroupStatusWrite& write) {
  const PodGroup& group = *write.group;
  const bool is_placed = write.status.reason == "Scheduled";
  Json condition = {{"type", is_placed ? "Scheduled" : "Unschedulable"},
                    {"status", "True"},
                    {"reason", write.status.reason},
                    {"message", write.status.message},
                    {"lastTransitionTime", kube::micro_time(write.time)}};
  if (group.dialect != Dialect::kNative) return condition;
  condition["type"] =
      group.api_version.ends_with("v1alpha2") ? "PodGroupScheduled" : "PodGroupInitiallyScheduled";
  condition["status"] = is_placed ? "True" : "False";
  return condition;
}

}  // namespace

kube::Request to_group_request(const GroupStatusWrite& write) {
  const PodGroup& group = *write.group;
  const GroupStatus& wanted = write.status;
  Json status = Json::object();
  if (group.dialect == Dialect::kCoscheduling || group.dialect == Dialect::kVolcano) {
    status = {{"phase", wanted.phase},
              {"running", wanted.running},
              {"succeeded", wanted.succeeded},
              {"failed", wanted.failed}};
  }
  if (!wanted.reason.empty()) status["conditions"] = Json::array({condition_of(write)});
  const Json body = {{"metadata", {{"resourceVersion", group.version}}}, {"status", status}};
  // Volcano's has no status subresource.
  return {"PATCH",
          fmt::format("/apis/{}/namespaces/{}/podgroups/{}{}", group.api_version,
                      kube::url_escape(group.ns), kube::url_escape(group.name),
                      group.dialect == Dialect::kVolcano ? "" : "/status"),
          body.dump(-1, ' ', false, Json::error_handler_t::replace), kube::kMergePatch};
}

}  // namespace platoon
