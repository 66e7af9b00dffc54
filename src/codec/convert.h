#pragma once

// From the messages of proto/ to the model. This is the only way in, whatever the encoding was.

#include <map>
#include <string>

#include "codec/objects.h"
#include "model/quantity.h"
#include "proto/core.pb.h"

namespace platoon {

// How the kubelet begins the message of a pod that it does not admit.
inline constexpr std::string_view kRejectionMessage = "Pod was rejected";

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

Decoded<Pod> to_model(const api::Pod& pod);
Decoded<Node> to_model(const api::Node& node);

// Without a Ready condition, a pod is unready to the API server. In a file it is ready, since
// people and recordings leave the condition out.
PodHealth health_of(const api::PodStatus& status, PodHealth if_unstated);

bool has_ended(const Repeated<api::Condition>& conditions);

Time to_model(const api::Time& time);
Labels to_model(const Repeated<api::TextEntry>& entries);
LabelSelector to_model(const api::LabelSelector& selector);
NodeSelectorTerm to_model(const api::NodeSelectorTerm& term);
NodeSelector to_model(const api::NodeSelector& selector);
std::vector<PreferredNodes> preferred_nodes_of(const api::NodeAffinity& affinity);
SpreadConstraint to_model(const api::SpreadConstraint& constraint, const Labels& pod_labels);

// Long annotations, such as kubectl's copy of the object, are left out.
Labels short_annotations(const api::ObjectMeta& metadata);
std::optional<Controller> controller_of(const api::ObjectMeta& metadata);
Lineage lineage_of(const api::ObjectMeta& metadata);

using Quantities = std::map<std::string, Millis, std::less<>>;

// A quantity that cannot be read counts as 0, and sets `problem` if that is given.
Quantities to_quantities(const Repeated<api::QuantityEntry>& entries,
                         std::string* problem = nullptr);
// Keeps the resources that a scheduler counts, and drops amounts of zero.
Resources to_resources(const Quantities& quantities);

}  // namespace platoon
