#include "codec/old_devices.h"

#include <algorithm>

namespace platoon {
namespace {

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

std::vector<std::string_view> unreadable_versions(std::string_view group) {
  if (group == kResourceGroup) return {"v1alpha1", "v1alpha2"};
  return {};
}

void upgrade_devices(DocValue& object) {
  for (DocValue* request : values_at(object, {"spec", "devices", "requests"}))
    nest_request(*request);
  for (DocValue* request : values_at(object, {"spec", "spec", "devices", "requests"}))
    nest_request(*request);
  for (DocValue* device : values_at(object, {"spec", "devices"})) flatten_device(*device);
}

}  // namespace platoon
