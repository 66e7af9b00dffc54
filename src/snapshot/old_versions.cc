#include "snapshot/old_versions.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr std::string_view kResourceGroup = "resource.k8s.io";

// What the map or the list at `path` holds. It is empty if there is none.
std::vector<DocValue*> values_at(DocValue& root, std::initializer_list<std::string_view> path) {
  DocValue* value = &root;
  for (const std::string_view key : path) {
    const auto found = std::ranges::find(value->children, key, &DocValue::key);
    if (found == value->children.end()) return {};
    value = &*found;
  }
  std::vector<DocValue*> values;
  values.reserve(value->children.size());
  for (DocValue& child : value->children) values.push_back(&child);
  return values;
}

// What is in `exactly` today stood in the request itself. Fields that are out of place are skipped,
// so a copy will do.
void nest_request(DocValue& request) {
  if (request.text_of("deviceClassName").empty() || request.find("exactly") != nullptr) return;
  DocValue exactly = request;
  exactly.key = "exactly";
  request.children.push_back(std::move(exactly));
}

// A device had all but its name in `basic`, and at first a capacity was a bare quantity.
void flatten_device(DocValue& device) {
  if (const DocValue* basic = device.find("basic"); basic != nullptr && basic->is_map()) {
    std::vector<DocValue> fields = basic->children;
    std::ranges::move(fields, std::back_inserter(device.children));
  }
  for (DocValue* capacity : values_at(device, {"capacity"})) {
    if (!capacity->is_scalar()) continue;
    DocValue amount = *capacity;
    amount.key = "value";
    capacity->type = DocValue::Type::kMap;
    capacity->children = {std::move(amount)};
  }
}

}  // namespace

std::string_view current_group(KindName kind) {
  if (kind.group == "extensions" && (kind.kind == "Deployment" || kind.kind == "ReplicaSet"))
    return "apps";
  const bool is_early_volcano =
      kind.group == "scheduling.incubator.k8s.io" || kind.group == "scheduling.sigs.dev";
  return is_early_volcano ? "scheduling.volcano.sh" : kind.group;
}

bool is_too_old(KindName kind, std::string_view version) {
  // Until Kubernetes 1.31, drivers allocated claims by parameters of their own.
  return kind.group == kResourceGroup && (version == "v1alpha1" || version == "v1alpha2");
}

std::optional<DocValue> in_current_form(const DocValue& object, KindName kind,
                                        std::string_view version) {
  if (kind.group != kResourceGroup || (version != "v1alpha3" && version != "v1beta1"))
    return std::nullopt;
  DocValue copy = object;
  for (DocValue* request : values_at(copy, {"spec", "devices", "requests"})) nest_request(*request);
  for (DocValue* request : values_at(copy, {"spec", "spec", "devices", "requests"}))
    nest_request(*request);
  if (kind.kind == "ResourceSlice") {
    for (DocValue* device : values_at(copy, {"spec", "devices"})) flatten_device(*device);
  }
  return copy;
}

}  // namespace platoon
