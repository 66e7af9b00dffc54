#include "record/anonymizer.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "codec/kinds.h"
#include "proto/groups.pb.h"
#include "proto/resource.pb.h"
#include "proto/storage.pb.h"

namespace platoon {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Names and values that the scheduler goes by.
constexpr std::string_view kMeaningfulWords =
    "chief default driver false head kserve launcher leader llminferenceservice master mn "
    "prefill root true worker workload";

bool is_meaningful_field(const FieldDescriptor& field) {
  static const std::set<std::string_view> names = {"alias",
                                                   "api_version",
                                                   "attacher",
                                                   "dequeue_strategy",
                                                   "device_class_name",
                                                   "distinct_attribute",
                                                   "driver",
                                                   "expression",
                                                   "extended_resource_name",
                                                   "highest_tier_name",
                                                   "match_attribute",
                                                   "mode",
                                                   "node_label",
                                                   "preemptibility",
                                                   "provisioner",
                                                   "reason",
                                                   "resource",
                                                   "scheduler_name",
                                                   "staleness_grace_period",
                                                   "tier_name",
                                                   "topology_key"};
  const std::string& name = field.name();
  const google::protobuf::Descriptor* type = field.containing_type();
  if (name == "key") return type->name() != "CountEntry" && type->name() != "DisruptedEntry";
  return type == api::PodGang::Pack::descriptor() || type == api::Quantity::descriptor() ||
         type == api::Duration::descriptor() || type == api::CsiNode::Driver::descriptor() ||
         names.contains(name) || name.ends_with("_keys") || name.ends_with("_level");
}

bool has_meaningful_value(std::string_view key, bool is_annotation) {
  if (key == "kai.scheduler/preemptibility") return true;
  if (is_annotation) {
    // Annotations about topology hold label keys or a printout.
    return (key.find("topology") != std::string_view::npos && !key.ends_with("/topology")) ||
           key.ends_with("/required-link") || key.ends_with("/expected-runtime") ||
           key.ends_with("/cooldown-time") || key.ends_with("/preemption-delay");
  }
  return (key.starts_with("nvidia.com/") && !key.ends_with("clique")) ||
         key.starts_with("amd.com/") || key == "cloud.google.com/gke-accelerator";
}

// Kubernetes writes names in lower case, and kinds and enumerations as "NoSchedule".
bool is_enumeration(std::string_view text) {
  return !text.empty() && absl::ascii_isupper(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalpha(c); });
}

}  // namespace

Anonymizer::Anonymizer(const std::vector<std::string>& kept) {
  aliases_.keep(kMeaningfulWords);
  for (const std::string& name : kept) aliases_.keep(name);
}

void Anonymizer::study(Message& object) {
  is_studying_ = true;
  visit(object, nullptr);
}

void Anonymizer::apply(Message& object) {
  if (is_studying_) aliases_.settle();
  is_studying_ = false;
  const std::string name = metadata_of(object).name();
  visit(object, nullptr);
  if (object.GetDescriptor() == api::CsiDriver::descriptor() ||
      object.GetDescriptor() == api::DeviceClass::descriptor())
    metadata_of(object).set_name(name);
}

// Images are replaced whole: only their equality matters, and their digits may name an account.
std::string Anonymizer::image_alias(const std::string& image) {
  const bool has_tag = image.find(':', image.rfind('/') + 1) != std::string::npos;
  const auto entry = images_.try_emplace(has_tag ? image : image + ":latest", images_.size()).first;
  return "image:" + std::to_string(entry->second);
}

void Anonymizer::visit(Message& message, const FieldDescriptor* holder) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const FieldDescriptor* key = message.GetDescriptor()->FindFieldByName("key");
  const bool keeps_values =
      key != nullptr && key->cpp_type() == FieldDescriptor::CPPTYPE_STRING &&
      has_meaningful_value(access.GetString(message, key),
                           holder != nullptr && holder->name() == "annotations");
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const int count = field->is_repeated() ? access.FieldSize(message, field) : 1;
    if (field->name() == "disruption_mode") continue;
    // Selectors compare a device's attributes within expressions, which stay as they are.
    for (int i = 0; field->message_type() != nullptr && field->name() != "attributes" && i < count;
         ++i) {
      visit(field->is_repeated() ? *access.MutableRepeatedMessage(&message, field, i)
                                 : *access.MutableMessage(&message, field),
            field);
    }
    const bool is_value = field->name() == "value" || field->name() == "values";
    if (field->cpp_type() != FieldDescriptor::CPPTYPE_STRING || is_meaningful_field(*field) ||
        (is_value && keeps_values))
      continue;
    const bool is_image =
        field->name() == "image" || field->containing_type() == api::Node::Image::descriptor();
    for (int i = 0; i < count; ++i) {
      const std::string text = field->is_repeated() ? access.GetRepeatedString(message, field, i)
                                                    : access.GetString(message, field);
      if (!is_value && is_enumeration(text)) continue;
      if (is_studying_) {
        if (!is_image) aliases_.note(text);
        continue;
      }
      const std::string alias = is_image ? image_alias(text) : aliases_.of(text);
      if (field->is_repeated()) {
        access.SetRepeatedString(&message, field, i, alias);
      } else {
        access.SetString(&message, field, alias);
      }
    }
  }
}

}  // namespace platoon
