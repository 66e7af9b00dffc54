#include "model/marks/reading.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "model/duration.h"
#include "model/integer.h"
#include "model/marks.h"
#include "model/marks/spelling.h"
#include "model/queue_name.h"
#include "model/text.h"

namespace platoon {
namespace {

// An annotation of another scheduler that restricts placement in a way that platoon cannot.
struct ForeignRule {
  std::string_view key;
  std::string_view part;  // Of the values that make it a hard rule.
  std::string_view advice;
};

constexpr std::string_view kUseClaim = "use a resource claim";
constexpr std::string_view kSelectNodes = "select the nodes by a label";
constexpr std::string_view kKoordinatorTopology =
    "gang.scheduling.koordinator.sh/network-topology-spec";

constexpr auto kForeignRules = std::to_array<ForeignRule>({
    {"gpu-fraction", "", kUseClaim},
    {"gpu-memory", "", kUseClaim},
    {"volcano.sh/numa-topology-policy", "best-effort", kSelectNodes},
    {"volcano.sh/numa-topology-policy", "restricted", kSelectNodes},
    {"volcano.sh/numa-topology-policy", "single-numa-node", kSelectNodes},
    {kKoordinatorTopology, "MustGather", "use platoon.sched/required-topology"},
    {kKoordinatorTopology, "podCountMultiple", "use platoon.sched/slice-size"},
    {"gang.scheduling.koordinator.sh/match-policy", "only-waiting", "give each batch its own gang"},
    {"scheduling.koordinator.sh/reservation-affinity", "", kSelectNodes},
    {"scheduling.koordinator.sh/numa-topology-spec", "numaTopologyPolicy", kSelectNodes},
    {"scheduling.koordinator.sh/resource-spec", "requiredCPUBindPolicy", kSelectNodes},
    {"scheduling.koordinator.sh/device-allocate-hint", "", kUseClaim},
    {"scheduling.koordinator.sh/device-joint-allocate", "requiredScope", kUseClaim},
    {"scheduling.koordinator.sh/gpu-partition-spec", "Restricted", kUseClaim},
    {"scheduling.koordinator.sh/gpu-partition-spec", "ringBusBandwidth", kUseClaim},
    {"yunikorn.apache.org/task-groups", "", "use platoon.sched/min-members"},
});

constexpr std::string_view kVolcanoPreemptable = "volcano.sh/preemptable";
constexpr std::string_view kVolcanoCooldown = "volcano.sh/cooldown-time";
constexpr std::string_view kYuniKornPreemption = "yunikorn.apache.org/allow-preemption";

void refuse_foreign_rules(Pod& pod) {
  for (const ForeignRule& rule : kForeignRules) {
    const auto value = pod.annotations.find(rule.key);
    if (value && value->find(rule.part) != std::string_view::npos) {
      pod.unsupported =
          fmt::format("platoon cannot honour the annotation {}; {}", rule.key, rule.advice);
    }
  }
}

void refuse_value(Pod& pod, std::string_view key, std::string_view expected) {
  pod.unsupported = fmt::format("The annotation {} is {}, not {}", key,
                                quote_text(pod.annotations.find(key).value_or("")), expected);
}

void read_choices(Pod& pod) {
  for (const std::string_view key :
       {marks::kAutoGroup, marks::kMixedModels, marks::kRollback, marks::kDoNotPreempt,
        marks::kAcceptsEviction, marks::kMovable}) {
    const std::string_view value = pod.annotations.find(key).value_or("true");
    if (value != "true" && value != "false") refuse_value(pod, key, "true or false");
  }
  pod.accepts_eviction = pod.annotations.find(marks::kAcceptsEviction) == "true";
  const std::string_view capacity = pod.annotations.find(marks::kCapacity).value_or("any");
  if (capacity != "on-demand" && capacity != "spot" && capacity != "any")
    refuse_value(pod, marks::kCapacity, "on-demand, spot or any");
  if (parse_integer(pod.annotations.find(marks::kSpares).value_or("0")).value_or(-1) < 0)
    refuse_value(pod, marks::kSpares, "a whole number from 0");
  const auto notice = pod.annotations.find(marks::kEvictionNotice);
  if (notice && !(parse_duration(*notice) >= Duration::zero()))
    refuse_value(pod, marks::kEvictionNotice, "a duration such as 2m");
  const auto link = pod.annotations.find(marks::kRequiredLink);
  if (link == "nvlink") {
    pod.demand.required_link = RequiredLink::kNvlink;
  } else if (link == "pcie-switch") {
    pod.demand.required_link = RequiredLink::kPcieSwitch;
  } else if (link) {
    refuse_value(pod, marks::kRequiredLink, "nvlink or pcie-switch");
  }
}

// Nothing if the annotation is missing or is no such duration.
std::optional<Duration> expected_runtime(const Pod& pod) {
  const auto text = pod.annotations.find(marks::kExpectedRuntime);
  const std::optional<Duration> expected = text ? parse_duration(*text) : std::nullopt;
  return expected > Duration::zero() && expected <= kLongestSetting ? expected : std::nullopt;
}

Duration span_in(const Pod& pod, std::string_view annotation) {
  const auto text = pod.annotations.find(annotation);
  const std::optional<Duration> span = text ? parse_duration(*text) : std::nullopt;
  return std::clamp(span.value_or(Duration::zero()), Duration::zero(), kLongestSetting);
}

void read_node_pool(Pod& pod) {
  constexpr std::string_view kPool = "kai.scheduler/node-pool";
  const std::string_view pool = pod.labels.find(kPool).value_or("");
  if (pool.empty()) return;
  Labels& selector = pod.demand.node_selector;
  if (selector.find(kPool).value_or(pool) != pool)
    pod.unsupported = fmt::format("The label {} and the node selector disagree", kPool);
  selector = selector.with(kPool, pool);
}

void read_user(Pod& pod) { pod.user = std::string(pod.labels.find(marks::kUser).value_or("")); }

Labels merged(const Labels& own, const Labels& inherited) {
  std::vector<Labels::Entry> entries = inherited.entries();
  std::ranges::copy(own.entries(), std::back_inserter(entries));
  return Labels(std::move(entries));
}

// A job that KAI's pod-grouper would make a PodGroup for. One that has a PodGroup goes by that.
bool is_protected_by_kai(const Pod& pod) {
  const auto stated = pod.labels.find("kai.scheduler/preemptibility");
  if (stated == "preemptible" || stated == "non-preemptible") return stated != "preemptible";
  return pod.priority >= kKaiProtectedPriority && !pod.annotations.contains("pod-group-name") &&
         (pod.scheduler_name == "kai-scheduler" || pod.labels.contains("kai.scheduler/queue"));
}

}  // namespace

void read_marks(Pod& pod) {
  for (const auto& name :
       {pod.labels.find("quota.scheduling.koordinator.sh/name"),
        pod.annotations.find("scheduling.volcano.sh/queue-name"),
        pod.labels.find("volcano.sh/queue-name"), pod.labels.find("kai.scheduler/queue"),
        pod.labels.find(marks::kQueue)}) {
    if (name) pod.queue = queue_name(*name);
  }
  read_user(pod);
  if (pod.labels.find("scheduling.koordinator.sh/preemption-policy") == "Never")
    pod.never_preempts = true;
  read_node_pool(pod);
  if (std::string problem = near_miss_in(pod.labels, pod.annotations); !problem.empty())
    pod.unsupported = std::move(problem);
  if (pod.annotations.empty()) return;
  read_choices(pod);
  refuse_foreign_rules(pod);
  if (const std::optional<Duration> expected = expected_runtime(pod))
    pod.runtime = std::min(*expected, pod.runtime.value_or(Duration::max()));
}

std::vector<std::string> mark_warnings(const Pod& pod) {
  std::vector<std::string> warnings = unknown_marks_in(pod.labels, pod.annotations);
  if (const auto text = pod.annotations.find(marks::kExpectedRuntime);
      text && !expected_runtime(pod)) {
    warnings.push_back(fmt::format("{} is {}, not a duration such as 90m", marks::kExpectedRuntime,
                                   quote_text(*text)));
  }
  return warnings;
}

bool is_inherited(std::string_view key) {
  static constexpr auto kStarts = std::to_array<std::string_view>(
      {"kai.scheduler/queue", "kai.scheduler/node-pool", "kai.scheduler/preempt",
       "kai.scheduler/topology", "kai.scheduler/segment-", "kai.scheduler/batch-min-member",
       "kai.scheduler/staleness-grace-period", "volcano.sh/queue-name", kVolcanoPreemptable,
       kVolcanoCooldown, "volcano.sh/network-topology-", "scheduling.volcano.sh/queue-name",
       "scheduling.volcano.sh/group-min-member", "gang.scheduling.koordinator.sh/groups",
       "gang.scheduling.koordinator.sh/match-policy", kKoordinatorTopology, kYuniKornPreemption,
       "preemption-toleration.scheduling.x-k8s.io/"});
  return (has_own_prefix(key) && key != marks::kStartedWith && key != marks::kEvictAt &&
          key != marks::kLastCheckpoint) ||
         std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return key.starts_with(start); });
}

void inherit(Pod& pod, const Lineage& owner) {
  if (pod.labels.contains_all(owner.labels) && pod.annotations.contains_all(owner.annotations))
    return;
  if (!pod.own_marks.fields) {
    pod.own_marks.fields = std::make_shared<const OwnMarks::Fields>(OwnMarks::Fields{
        pod.labels, pod.annotations, pod.demand.node_selector, pod.queue, pod.unsupported,
        pod.runtime, pod.demand.required_link, pod.accepts_eviction, pod.never_preempts});
  }
  pod.labels = merged(pod.labels, owner.labels);
  pod.annotations = merged(pod.annotations, owner.annotations);
  // A template cannot be edited, so this is how a job that runs opts out.
  if (owner.annotations.find(marks::kMovable) == "false")
    pod.annotations = pod.annotations.with(marks::kMovable, "false");
  read_marks(pod);
}

void disinherit(Pod& pod) {
  if (!pod.own_marks.fields) return;
  const OwnMarks::Fields& own = *pod.own_marks.fields;
  pod.labels = own.labels;
  pod.annotations = own.annotations;
  pod.demand.node_selector = own.node_selector;
  pod.queue = own.queue;
  pod.unsupported = own.unsupported;
  pod.runtime = own.runtime;
  pod.demand.required_link = own.required_link;
  pod.accepts_eviction = own.accepts_eviction;
  pod.never_preempts = own.never_preempts;
  pod.own_marks = {};
  read_user(pod);
}

bool opts_out_of_eviction(const Pod& pod) {
  // Volcano takes anything but true for false.
  const std::string_view preemptable =
      pod.annotations.find(kVolcanoPreemptable)
          .value_or(pod.labels.find(kVolcanoPreemptable).value_or("1"));
  const bool is_preemptable = preemptable == "1" ||
                              absl::EqualsIgnoreCase(std::string(preemptable), "t") ||
                              absl::EqualsIgnoreCase(std::string(preemptable), "true");
  // A slip in the mark of a pod that runs already cannot make it wait, and must not cost its work.
  const bool is_marked = pod.annotations.find(marks::kDoNotPreempt).value_or("false") != "false" ||
                         pod.unsupported.ends_with(marks::kDoNotPreempt);
  return !is_preemptable || is_marked || is_protected_by_kai(pod) ||
         pod.annotations.find(kYuniKornPreemption) == "false" ||
         pod.labels.find("quota.scheduling.koordinator.sh/preemptible") == "false" ||
         pod.labels.find("scheduling.koordinator.sh/disable-preemptible") == "true";
}

int spares_of(const Pod& pod) {
  const int64_t spares =
      parse_integer(pod.annotations.find(marks::kSpares).value_or("")).value_or(0);
  return static_cast<int>(std::clamp<int64_t>(spares, 0, std::numeric_limits<int>::max()));
}

Duration preemption_delay(const Pod& pod) { return span_in(pod, "kai.scheduler/preemption-delay"); }

Duration eviction_notice(const Pod& pod) { return span_in(pod, marks::kEvictionNotice); }

Duration sheltered_for(const Pod& pod, int32_t priority) {
  Duration shelter = Duration::zero();
  for (const Labels* place : {&pod.annotations, &pod.labels}) {
    if (const auto text = place->find(kVolcanoCooldown))
      shelter = parse_duration(*text).value_or(Duration::zero());
  }
  const auto number = [&](std::string_view key) {
    return parse_integer(pod.annotations.find(key).value_or(""));
  };
  const auto seconds = number("preemption-toleration.scheduling.x-k8s.io/toleration-seconds");
  if (seconds &&
      priority < number("preemption-toleration.scheduling.x-k8s.io/minimum-preemptable-priority")
                     .value_or(int64_t{pod.priority} + 1)) {
    const bool is_endless = *seconds < 0 || *seconds > kLongestSetting / std::chrono::seconds(1);
    shelter =
        std::max<Duration>(shelter, is_endless ? kLongestSetting : std::chrono::seconds(*seconds));
  }
  return std::clamp(shelter, Duration::zero(), kLongestSetting);
}

}  // namespace platoon
