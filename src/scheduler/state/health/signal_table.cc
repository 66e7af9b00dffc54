#include "scheduler/state/health/signal_table.h"

#include <algorithm>
#include <set>

namespace platoon {
namespace {

using Source = HealthSignal::Source;

std::optional<std::string_view> value_on(const Node& node, const HealthSignal& signal,
                                         bool has_unhealthy_device) {
  if (signal.source == Source::kLabel) return node.labels.find(signal.name);
  if (signal.source == Source::kDevice)
    return has_unhealthy_device ? std::optional<std::string_view>("Unhealthy") : std::nullopt;
  if (signal.source == Source::kTaint) {
    const auto taint = std::ranges::find(node.taints, signal.name, &Taint::key);
    return taint == node.taints.end() ? std::nullopt
                                      : std::optional<std::string_view>(taint->value);
  }
  const auto condition = std::ranges::find(node.conditions, signal.name, &NodeCondition::type);
  return condition == node.conditions.end() ? std::nullopt
                                            : std::optional<std::string_view>(condition->status);
}

// Whoever reads a pod may not be meant to read the value of a label or taint.
std::string words_for(const HealthSignal& signal, std::string_view value) {
  if (signal.source == Source::kDevice) return "an unhealthy device";
  if (signal.source == Source::kLabel) return "the label " + signal.name;
  if (signal.source == Source::kTaint) return "the taint " + signal.name;
  return "the condition " + signal.name + (value == "True" ? "" : '=' + std::string(value));
}

}  // namespace

SignalReading read_signals(const HealthPolicy& policy, const Node& node,
                           bool has_unhealthy_device) {
  SignalReading reading;
  std::set<std::pair<Source, std::string_view>> matched;
  for (const HealthSignal& signal : policy.signals) {
    const std::optional<std::string_view> value = value_on(node, signal, has_unhealthy_device);
    if (!value || (!signal.values.empty() && std::ranges::count(signal.values, *value) == 0) ||
        !matched.emplace(signal.source, signal.name).second)
      continue;
    SignalReading::Finding& finding = signal.is_planned ? reading.planned : reading.monitored;
    if (signal.action > finding.action) finding = {signal.action, words_for(signal, *value)};
    const HealthAction least =
        signal.source == Source::kDevice ? HealthAction::kAvoid : HealthAction::kExclude;
    reading.has_fault = reading.has_fault || (!signal.is_planned && signal.action >= least);
  }
  return reading;
}

}  // namespace platoon
