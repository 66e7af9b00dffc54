#include "live/group_requests.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "kubeclient/url.h"

namespace platoon {

kube::Request to_group_request(const GroupStatusWrite& write) {
  const PodGroup& group = *write.group;
  return {
      "PATCH",
      fmt::format("/apis/{}/namespaces/{}/{}/{}{}", group.api_version, kube::url_escape(group.ns),
                  group.dialect == Dialect::kComposite ? "compositepodgroups" : "podgroups",
                  kube::url_escape(group.name),
                  // Volcano's has no status subresource.
                  group.dialect == Dialect::kVolcano ? "" : "/status"),
      fmt::format(R"({{"metadata":{{"resourceVersion":{}}},"status":{}}})",
                  nlohmann::json(group.version).dump(), write.status),
      kube::kMergePatch};
}

}  // namespace platoon
