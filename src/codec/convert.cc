#include "codec/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "codec/gpu_annotations.h"
#include "codec/timestamp.h"
#include "model/marks.h"
#include "model/marks/reading.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr size_t kLongAnnotation = 512;

std::vector<Requirement> requirements_of(const Repeated<api::Requirement>& requirements) {
  std::vector<Requirement> result;
  for (const api::Requirement& r : requirements) {
    result.push_back({r.key(), r.op(), {r.values().begin(), r.values().end()}});
  }
  return result;
}

bool is_counted(std::string_view name) {
  return name == kCpu || name == kMemory || name == kEphemeralStorage || name == kPods ||
         name.starts_with("hugepages-") || name.starts_with("attachable-volumes-") ||
         name.find("kubernetes.io/") != std::string_view::npos || is_extended_resource(name);
}

bool is_gpu_annotation(std::string_view key) { return key.starts_with("platoon.sched/gpu"); }

GpuReading read_gpus(const api::ObjectMeta& metadata) {
  GpuAnnotations texts;
  for (const api::TextEntry& entry : metadata.annotations()) {
    if (entry.key() == marks::kGpuTopology) texts.topology = entry.value();
    if (entry.key() == marks::kGpuPcieTopology) texts.pcie_topology = entry.value();
    if (entry.key() == marks::kGpusInUse) texts.in_use = entry.value();
    if (entry.key() == marks::kGpusUnhealthy) texts.unhealthy = entry.value();
    if (entry.key() == marks::kGpuNumaPolicy) texts.numa_policy = entry.value();
  }
  return read_gpu_report(texts);
}

// With only an end, it has begun.
void read_window(Node& node, std::vector<std::string>& warnings) {
  const auto start = node.annotations.find(marks::kMaintenanceStart);
  const auto end = node.annotations.find(marks::kMaintenanceEnd);
  if (!start && !end) return;
  const std::optional<Time> from = start ? parse_timestamp(*start) : Time();
  const std::optional<Time> until = end ? parse_timestamp(*end) : Time::max();
  const bool is_valid = from && until && from < until;
  node.windows = {MaintenanceWindow{from.value_or(Time::max()), is_valid ? *until : Time::max()}};
  if (is_valid) return;
  warnings.push_back(fmt::format(
      "annotation {}: {} is {}, so {}", from ? marks::kMaintenanceEnd : marks::kMaintenanceStart,
      quote_text((from ? end : start).value_or("")),
      from && until ? "not after the start" : "not a time such as 2025-03-01T12:00:00Z",
      from ? "the window has no end" : "the node is only avoided"));
}

std::vector<Image> images_of(const api::Node::Status& status) {
  std::vector<Image> images;
  for (const api::Node::Image& image : status.images()) {
    for (const std::string& name : image.names())
      images.push_back({image_id(name), image.size_bytes()});
  }
  std::ranges::sort(images);
  const auto same_id = [](const Image& a, const Image& b) { return a.id == b.id; };
  images.erase(std::unique(images.begin(), images.end(), same_id), images.end());
  images.shrink_to_fit();
  return images;
}

}  // namespace

bool has_ended(const Repeated<api::Condition>& conditions) {
  static const std::set<std::string> ends = {"Complete", "Completed",          "Succeeded",
                                             "Failed",   "SuccessCriteriaMet", "FailureTarget"};
  return std::ranges::any_of(conditions, [](const api::Condition& condition) {
    return condition.status() == "True" && ends.contains(condition.type());
  });
}

Time to_model(const api::Time& time) {
  constexpr int64_t kYear9999 = 253'402'300'799;
  return Time(std::chrono::seconds(std::clamp(time.seconds(), -kYear9999, kYear9999))) +
         Duration(time.nanos() / 1000);
}

Labels to_model(const Repeated<api::TextEntry>& entries) {
  std::vector<Labels::Entry> result;
  result.reserve(entries.size());
  for (const api::TextEntry& entry : entries) result.emplace_back(entry.key(), entry.value());
  return Labels(std::move(result));
}

Labels short_annotations(const api::ObjectMeta& metadata) {
  std::vector<Labels::Entry> result;
  for (const api::TextEntry& entry : metadata.annotations()) {
    const std::string& key = entry.key();
    // A mark is kept whatever its length: dropping it would ignore a constraint.
    const bool is_mark = key.starts_with("platoon.sched/") || key.starts_with("kueue.x-k8s.io/") ||
                         key.find("koordinator.sh/") != std::string::npos ||
                         key.starts_with("yunikorn.apache.org/");
    if (is_gpu_annotation(key) || (!is_mark && entry.value().size() > kLongAnnotation)) continue;
    result.emplace_back(key, entry.value());
  }
  return Labels(std::move(result));
}

std::optional<Controller> controller_of(const api::ObjectMeta& metadata) {
  for (const api::OwnerReference& owner : metadata.owner_references()) {
    if (owner.controller()) return Controller{owner.kind(), owner.name(), owner.uid()};
  }
  return std::nullopt;
}

Lineage lineage_of(const api::ObjectMeta& metadata) {
  const auto inherited = [](const Repeated<api::TextEntry>& entries) {
    std::vector<Labels::Entry> kept;
    for (const api::TextEntry& entry : entries) {
      if (is_inherited(entry.key())) kept.emplace_back(entry.key(), entry.value());
    }
    return Labels(std::move(kept));
  };
  return {controller_of(metadata), inherited(metadata.labels()), inherited(metadata.annotations())};
}

LabelSelector to_model(const api::LabelSelector& selector) {
  return {to_model(selector.match_labels()), requirements_of(selector.match_expressions())};
}

NodeSelectorTerm to_model(const api::NodeSelectorTerm& term) {
  return {requirements_of(term.match_expressions()), requirements_of(term.match_fields())};
}

NodeSelector to_model(const api::NodeSelector& selector) {
  NodeSelector result;
  for (const auto& term : selector.node_selector_terms()) result.terms.push_back(to_model(term));
  return result;
}

Quantities to_quantities(const Repeated<api::QuantityEntry>& entries, std::string* problem) {
  Quantities quantities;
  for (const api::QuantityEntry& entry : entries) {
    const std::string& text = entry.value().text();
    const std::optional<Millis> quantity = text.empty() ? 0 : parse_quantity(text);
    if ((!quantity || *quantity < 0) && problem != nullptr) {
      *problem = quote_text(text) + " is not a valid quantity of " + printable(entry.key());
    }
    quantities[entry.key()] = std::max<Millis>(quantity.value_or(0), 0);
  }
  return quantities;
}

Resources to_resources(const Quantities& quantities) {
  Resources resources;
  resources.reserve(quantities.size());
  for (const auto& [name, quantity] : quantities) {
    if (quantity > 0 && is_counted(name)) resources.push_back({name, to_amount(name, quantity)});
  }
  return resources;
}

Decoded<Node> to_model(const api::Node& node) {
  const api::ObjectMeta& metadata = node.metadata();
  const api::Node::Status& status = node.status();
  GpuReading gpus = read_gpus(metadata);
  std::string problem;
  const auto& offered = status.allocatable().empty() ? status.capacity() : status.allocatable();
  Node result{.name = metadata.name(),
              .labels = to_model(metadata.labels()),
              .annotations = short_annotations(metadata),
              .allocatable = to_resources(to_quantities(offered, &problem)),
              .unschedulable = node.spec().unschedulable(),
              .gpus = std::move(gpus.report)};
  std::vector<Taint> taints;
  for (const api::Node::Taint& taint : node.spec().taints())
    taints.push_back({taint.key(), taint.value(), taint.effect()});
  result.taints = std::move(taints);
  std::vector<std::string> features(status.declared_features().begin(),
                                    status.declared_features().end());
  if (status.features().supplemental_groups_policy()) features.emplace_back(kStrictGroupsFeature);
  std::ranges::sort(features);
  result.features = std::move(features);
  result.images = images_of(status);
  result.created = to_model(metadata.creation_timestamp());
  std::vector<NodeCondition> conditions;
  for (const api::Node::Condition& condition : status.conditions())
    conditions.push_back({condition.type(), condition.status()});
  std::ranges::sort(conditions);
  result.conditions = std::move(conditions);
  read_window(result, gpus.warnings);
  if (!problem.empty()) gpus.warnings.push_back(problem);
  for (std::string& warning : gpus.warnings)
    warning = printable(warning.insert(0, "node " + result.name + ": "));
  return {std::move(result), std::move(gpus.warnings)};
}

}  // namespace platoon
