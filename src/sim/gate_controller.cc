#include "sim/gate_controller.h"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "model/marks/reading.h"

namespace platoon {
namespace {

std::string label_slot(std::string_view ns, std::string_view label, std::string_view value) {
  return fmt::format("{}/{}={}", ns, label, value);
}

}  // namespace

void GateController::add(PodGate gate) {
  labels_.insert(gate.label);
  for (const PodGate::Need& need : gate.needs) labels_.insert(need.label);
  closed_.push_back(std::move(gate));
}

void GateController::observe(const Pod& pod) {
  if (closed_.empty() || (pod.node_name.empty() && pod.gates.empty())) return;
  for (const std::string& label : labels_) {
    const auto value = pod.labels.find(label);
    if (!value) continue;
    Labelled& pods = pods_[label_slot(pod.ns, label, *value)];
    has_news_ |= (pod.node_name.empty() ? pods.gated : pods.bound).insert(pod.uid).second;
  }
}

void GateController::open_gates(ApiServer& server) {
  if (!std::exchange(has_news_, false)) return;
  const auto opened =
      std::stable_partition(closed_.begin(), closed_.end(), [&](const PodGate& gate) {
        return std::ranges::any_of(gate.needs, [&](const PodGate::Need& need) {
          return std::ssize(pods_[label_slot(gate.ns, need.label, need.value)].bound) < need.pods;
        });
      });
  for (const PodGate& gate : std::span(opened, closed_.end())) {
    for (const std::string& uid :
         std::exchange(pods_[label_slot(gate.ns, gate.label, gate.value)].gated, {})) {
      const Pod* stored = server.find_pod(uid);
      if (stored == nullptr) continue;
      Pod pod = *stored;
      disinherit(pod);
      // Room that is kept for members to come goes only to pods that are newer than the first.
      pod.created += Duration(1);
      pod.gates.erase_if([&](const std::string& name) { return name == gate.name; });
      for (const auto& [key, value] : gate.new_labels.entries())
        pod.labels = pod.labels.with(key, value);
      for (const auto& [key, value] : gate.new_annotations.entries())
        pod.annotations = pod.annotations.with(key, value);
      server.apply(std::move(pod));
    }
  }
  closed_.erase(opened, closed_.end());
}

}  // namespace platoon
