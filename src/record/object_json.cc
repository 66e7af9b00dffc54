#include "record/object_json.h"

#include <absl/time/time.h>

#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "codec/convert.h"
#include "model/marks/spelling.h"
#include "proto/controllers.pb.h"
#include "proto/resource.pb.h"

namespace platoon {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using ObjectJson = nlohmann::ordered_json;

constexpr auto kSchedulingAnnotations =
    std::to_array<std::string_view>({"alpha.jobset.sigs.k8s.io/",
                                     "batch.kubernetes.io/job-completion-index",
                                     "gang.scheduling.koordinator.sh/",
                                     "gpu-fraction",
                                     "gpu-memory",
                                     "scheduling.koordinator.sh/",
                                     "yunikorn.apache.org/",
                                     "preemption-toleration.scheduling.x-k8s.io/",
                                     "jobset.sigs.k8s.io/job-",
                                     "kai.scheduler/",
                                     "kubernetes.io/config.mirror",
                                     "kueue.x-k8s.io/",
                                     "leaderworkerset.sigs.k8s.io/",
                                     "pod-group-name",
                                     "pv.kubernetes.io/bind-completed",
                                     "resource.kubernetes.io/",
                                     "scheduling.k8s.io/",
                                     "scheduling.volcano.sh/",
                                     "storageclass.kubernetes.io/is-default-class",
                                     "volcano.sh/",
                                     "volume.beta.kubernetes.io/storage-class",
                                     "volume.kubernetes.io/selected-node"});

void trim_metadata(api::ObjectMeta& metadata) {
  metadata.clear_resource_version();
  metadata.clear_generate_name();
  Repeated<api::TextEntry> kept;
  for (const api::TextEntry& entry : metadata.annotations()) {
    if (has_own_prefix(entry.key()) ||
        std::ranges::any_of(kSchedulingAnnotations,
                            [&](std::string_view start) { return entry.key().starts_with(start); }))
      *kept.Add() = entry;
  }
  metadata.mutable_annotations()->Swap(&kept);
}

// Each probe that fails would otherwise be an event. Of readiness, only its lack is kept.
void trim_conditions(api::PodStatus& status) {
  const bool is_rejected = status.message().starts_with(kRejectionMessage);
  status.set_message(std::string(is_rejected ? kRejectionMessage : ""));
  const bool is_unready = health_of(status, PodHealth::kUnready) == PodHealth::kUnready;
  auto& conditions = *status.mutable_conditions();
  const auto is_noise = [](const api::Condition& condition) {
    return condition.type().ends_with("Ready") || condition.type() == "Initialized" ||
           condition.type() == "PodReadyToStartContainers";
  };
  conditions.erase(std::remove_if(conditions.begin(), conditions.end(), is_noise),
                   conditions.end());
  if (!is_unready) return;
  api::Condition& ready = *conditions.Add();
  ready.set_type("Ready");
  ready.set_status("False");
}

ObjectJson json_of_message(const Message& message);

// `index` counts only for a repeated field.
ObjectJson json_of_field(const Message& message, const FieldDescriptor* field, int index = 0) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const bool is_item = field->is_repeated();
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return json_of_message(is_item ? access.GetRepeatedMessage(message, field, index)
                                     : access.GetMessage(message, field));
    case FieldDescriptor::CPPTYPE_STRING:
      return is_item ? access.GetRepeatedString(message, field, index)
                     : access.GetString(message, field);
    case FieldDescriptor::CPPTYPE_BOOL:
      return is_item ? access.GetRepeatedBool(message, field, index)
                     : access.GetBool(message, field);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return is_item ? access.GetRepeatedDouble(message, field, index)
                     : access.GetDouble(message, field);
    case FieldDescriptor::CPPTYPE_INT64:
      return is_item ? access.GetRepeatedInt64(message, field, index)
                     : access.GetInt64(message, field);
    default:
      return is_item ? access.GetRepeatedInt32(message, field, index)
                     : access.GetInt32(message, field);
  }
}

ObjectJson json_of_repeated(const Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const google::protobuf::Descriptor* type = field->message_type();
  ObjectJson all;
  for (int i = 0; i < access.FieldSize(message, field); ++i) {
    if (type != nullptr && type->name().ends_with("Entry")) {
      const Message& entry = access.GetRepeatedMessage(message, field, i);
      all[entry.GetReflection()->GetString(entry, type->field(0))] =
          json_of_field(entry, type->field(1));
    } else {
      all.push_back(json_of_field(message, field, i));
    }
  }
  return all;
}

ObjectJson json_of_message(const Message& message) {
  if (const auto* quantity = dynamic_cast<const api::Quantity*>(&message))
    return quantity->text().empty() ? ObjectJson() : ObjectJson(quantity->text());
  if (const auto* raw = dynamic_cast<const api::RawJson*>(&message))
    return ObjectJson::parse(raw->text(), nullptr, /*allow_exceptions=*/false);
  if (const auto* duration = dynamic_cast<const api::Duration*>(&message)) return duration->text();
  if (const auto* time = dynamic_cast<const api::Time*>(&message))
    return time->has_seconds() ? ObjectJson(timestamp_text(to_model(*time))) : ObjectJson();
  ObjectJson object = ObjectJson::object();
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    ObjectJson value =
        field->is_repeated() ? json_of_repeated(message, field) : json_of_field(message, field);
    // The server's protobuf spells out empty strings. Only an empty class differs from none.
    const bool is_blank = value.is_string() && value.get_ref<const std::string&>().empty() &&
                          field->name() != "storage_class_name";
    if (field->name() == "inlined") {
      object.update(value);
    } else if (!value.is_null() && !is_blank) {
      object[field->json_name()] = std::move(value);
    }
  }
  return object;
}

}  // namespace

void trim_object(Message& message) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  if (!access.GetUnknownFields(message).empty()) access.MutableUnknownFields(&message)->Clear();
  if (auto* metadata = dynamic_cast<api::ObjectMeta*>(&message)) return trim_metadata(*metadata);
  if (auto* condition = dynamic_cast<api::Condition*>(&message)) return condition->clear_message();
  if (auto* status = dynamic_cast<api::PodStatus*>(&message)) trim_conditions(*status);
  const bool is_budget = message.GetDescriptor() == api::PodDisruptionBudget::descriptor();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    // A driver's parameters may hold anything, and do not affect placement.
    if (field->message_type() == api::DeviceConfig::descriptor()) {
      access.ClearField(&message, field);
      continue;
    }
    if (!field->is_repeated()) trim_object(*access.MutableMessage(&message, field));
    // Only a budget's generation matters. Any other would make an event of each change to a spec.
    if (field->message_type() == api::ObjectMeta::descriptor() && !is_budget)
      static_cast<api::ObjectMeta*>(access.MutableMessage(&message, field))->clear_generation();
    for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i)
      trim_object(*access.MutableRepeatedMessage(&message, field, i));
  }
}

std::string object_json(const Message& message, std::string_view api_version,
                        std::string_view kind) {
  ObjectJson object = {{"apiVersion", api_version}, {"kind", kind}};
  object.update(json_of_message(message));
  return object.dump(-1, ' ', /*ensure_ascii=*/false, ObjectJson::error_handler_t::replace);
}

std::string timestamp_text(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace platoon
