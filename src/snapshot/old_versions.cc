#include "snapshot/old_versions.h"

#include <algorithm>

#include "codec/old_devices.h"

namespace platoon {

std::string_view current_group(KindName kind) {
  if (kind.group == "extensions" && (kind.kind == "Deployment" || kind.kind == "ReplicaSet"))
    return "apps";
  const bool is_early_volcano =
      kind.group == "scheduling.incubator.k8s.io" || kind.group == "scheduling.sigs.dev";
  return is_early_volcano ? "scheduling.volcano.sh" : kind.group;
}

bool is_too_old(KindName kind, std::string_view version) {
  return std::ranges::count(unreadable_versions(kind.group), version) > 0;
}

std::optional<DocValue> in_current_form(const DocValue& object, KindName kind,
                                        std::string_view version) {
  if (kind.group != kResourceGroup || (version != "v1alpha3" && version != "v1beta1"))
    return std::nullopt;
  DocValue copy = object;
  upgrade_devices(copy);
  return copy;
}

}  // namespace platoon
