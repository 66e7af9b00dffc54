#pragma once

// The changes that controllers and their webhooks make to templates.

#include <string>
#include <string_view>
#include <vector>

#include "codec/convert.h"

namespace platoon {

// Adds the entry, or replaces the one of that key.
void set_entry(Repeated<api::TextEntry>& entries, std::string_view key, std::string_view value);
void set_entry(Repeated<api::QuantityEntry>& entries, const std::string& key,
               const std::string& quantity);
// Likewise for each of `more`.
void overlay(Repeated<api::TextEntry>& entries, const Repeated<api::TextEntry>& more);
void overlay(Repeated<api::QuantityEntry>& entries, const Repeated<api::QuantityEntry>& more);
// For the labels and the annotations.
void overlay(api::ObjectMeta& metadata, const api::ObjectMeta& more);
// Empty if there is none.
std::string entry_in(const Repeated<api::TextEntry>& entries, std::string_view key);

void set_label(api::Pod& pod, std::string_view key, std::string_view value);
void set_annotation(api::Pod& pod, std::string_view key, std::string_view value);
// Copies the owner's labels and annotations that start with `prefix`, over those of the pod.
void copy_marks(api::Pod& pod, const api::ObjectMeta& owner, std::string_view prefix);

struct CpuAndMemory {
  const char* cpu;
  const char* memory;
};
api::Container helper_container(const char* name, CpuAndMemory requests, CpuAndMemory limits);

// Gives the pod a volume of that name for the claim, in place of any other.
void mount_claim(api::Pod& pod, const std::string& volume_name, const std::string& claim);

// Adds a required term over the domains of `topology`.
api::PodAffinityTerm& add_term(api::PodAffinity& terms, std::string_view topology,
                               const std::vector<Requirement>& requirements);
// The pods with one value of `label` share a domain, and keep all other values out of it.
void claim_domain(api::Pod& pod, std::string_view topology, const std::string& label,
                  const std::string& value, bool in_all_namespaces);

// Copies the fields that both messages have, by their names in JSON. It is as if `from` had been
// written to a file and `to` read from that.
void copy_by_name(const google::protobuf::Message& from, google::protobuf::Message& to);

}  // namespace platoon
