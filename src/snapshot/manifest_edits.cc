#include "snapshot/manifest_edits.h"

#include <algorithm>

namespace platoon {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <class Entry>
Entry& entry_for(Repeated<Entry>& entries, std::string_view key) {
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.key() == key; });
  Entry& entry = found == entries.end() ? *entries.Add() : *found;
  entry.set_key(std::string(key));
  return entry;
}

void copy_field(const Message& from, const FieldDescriptor* source, Message& to,
                const FieldDescriptor* target) {
  const google::protobuf::Reflection& in = *from.GetReflection();
  const google::protobuf::Reflection& out = *to.GetReflection();
  const FieldDescriptor::CppType type = source->cpp_type();
  if (type != target->cpp_type() || source->is_repeated() != target->is_repeated()) return;
  if (source->is_repeated()) {
    // Only strings and messages are ever repeated.
    for (int i = 0; i < in.FieldSize(from, source); ++i) {
      type == FieldDescriptor::CPPTYPE_STRING
          ? out.AddString(&to, target, in.GetRepeatedString(from, source, i))
          : copy_by_name(in.GetRepeatedMessage(from, source, i), *out.AddMessage(&to, target));
    }
  } else if (type == FieldDescriptor::CPPTYPE_MESSAGE) {
    copy_by_name(in.GetMessage(from, source), *out.MutableMessage(&to, target));
  } else if (type == FieldDescriptor::CPPTYPE_STRING) {
    out.SetString(&to, target, in.GetString(from, source));
  } else if (type == FieldDescriptor::CPPTYPE_BOOL) {
    out.SetBool(&to, target, in.GetBool(from, source));
  } else if (type == FieldDescriptor::CPPTYPE_INT32) {
    out.SetInt32(&to, target, in.GetInt32(from, source));
  } else if (type == FieldDescriptor::CPPTYPE_INT64) {
    out.SetInt64(&to, target, in.GetInt64(from, source));
  } else {
    out.SetDouble(&to, target, in.GetDouble(from, source));
  }
}

}  // namespace

void set_entry(Repeated<api::TextEntry>& entries, std::string_view key, std::string_view value) {
  entry_for(entries, key).set_value(std::string(value));
}

void set_entry(Repeated<api::QuantityEntry>& entries, const std::string& key,
               const std::string& quantity) {
  entry_for(entries, key).mutable_value()->set_text(quantity);
}

void overlay(Repeated<api::TextEntry>& entries, const Repeated<api::TextEntry>& more) {
  for (const api::TextEntry& entry : more) set_entry(entries, entry.key(), entry.value());
}

void overlay(Repeated<api::QuantityEntry>& entries, const Repeated<api::QuantityEntry>& more) {
  for (const api::QuantityEntry& entry : more) entry_for(entries, entry.key()) = entry;
}

void overlay(api::ObjectMeta& metadata, const api::ObjectMeta& more) {
  overlay(*metadata.mutable_labels(), more.labels());
  overlay(*metadata.mutable_annotations(), more.annotations());
}

std::string entry_in(const Repeated<api::TextEntry>& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, &api::TextEntry::key);
  return found == entries.end() ? "" : found->value();
}

void set_label(api::Pod& pod, std::string_view key, std::string_view value) {
  set_entry(*pod.mutable_metadata()->mutable_labels(), key, value);
}

void set_annotation(api::Pod& pod, std::string_view key, std::string_view value) {
  set_entry(*pod.mutable_metadata()->mutable_annotations(), key, value);
}

void copy_marks(api::Pod& pod, const api::ObjectMeta& owner, std::string_view prefix) {
  for (const api::TextEntry& entry : owner.labels()) {
    if (entry.key().starts_with(prefix)) set_label(pod, entry.key(), entry.value());
  }
  for (const api::TextEntry& entry : owner.annotations()) {
    if (entry.key().starts_with(prefix)) set_annotation(pod, entry.key(), entry.value());
  }
}

api::Container helper_container(const char* name, CpuAndMemory requests, CpuAndMemory limits) {
  api::Container container;
  container.set_name(name);
  api::ResourceRequirements& resources = *container.mutable_resources();
  for (const auto& [entries, amounts] :
       {std::pair(resources.mutable_requests(), requests), {resources.mutable_limits(), limits}}) {
    set_entry(*entries, "cpu", amounts.cpu);
    set_entry(*entries, "memory", amounts.memory);
  }
  return container;
}

void mount_claim(api::Pod& pod, const std::string& volume_name, const std::string& claim) {
  auto& volumes = *pod.mutable_spec()->mutable_volumes();
  const auto found = std::find_if(volumes.begin(), volumes.end(),
                                  [&](const auto& volume) { return volume.name() == volume_name; });
  api::PodSpec::Volume& volume = found == volumes.end() ? *volumes.Add() : *found;
  volume.Clear();
  volume.set_name(volume_name);
  volume.mutable_inlined()->mutable_persistent_volume_claim()->set_claim_name(claim);
}

api::PodAffinityTerm& add_term(api::PodAffinity& terms, std::string_view topology,
                               const std::vector<Requirement>& requirements) {
  api::PodAffinityTerm& term = *terms.add_hard();
  term.set_topology_key(std::string(topology));
  for (const Requirement& requirement : requirements) {
    api::Requirement& added = *term.mutable_label_selector()->add_match_expressions();
    added.set_key(requirement.key);
    added.set_op(requirement.op);
    for (const std::string& value : requirement.values) added.add_values(value);
  }
  return term;
}

void claim_domain(api::Pod& pod, std::string_view topology, const std::string& label,
                  const std::string& value, bool in_all_namespaces) {
  api::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  for (api::PodAffinityTerm* term :
       {&add_term(*affinity.mutable_pod_affinity(), topology, {{label, "In", {value}}}),
        &add_term(*affinity.mutable_pod_anti_affinity(), topology,
                  {{label, "Exists"}, {label, "NotIn", {value}}})}) {
    if (in_all_namespaces) term->mutable_namespace_selector();
  }
}

void copy_by_name(const Message& from, Message& to) {
  const google::protobuf::Descriptor& type = *to.GetDescriptor();
  if (&type == from.GetDescriptor()) return to.MergeFrom(from);
  std::vector<const FieldDescriptor*> present;
  from.GetReflection()->ListFields(from, &present);
  for (const FieldDescriptor* source : present) {
    for (int i = 0; i < type.field_count(); ++i) {
      if (type.field(i)->json_name() == source->json_name())
        copy_field(from, source, to, type.field(i));
    }
  }
}

}  // namespace platoon
