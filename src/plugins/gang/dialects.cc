#include "plugins/gang/dialects.h"

#include <fmt/format.h>

#include <array>

#include "model/integer.h"
#include "model/marks.h"
#include "plugins/gang/owners.h"
#include "plugins/gang/topology_marks.h"

namespace platoon {
namespace {

// A label or an annotation.
struct Mark {
  Labels Pod::*where;
  std::string_view key;

  std::optional<std::string_view> on(const Pod& pod) const { return (pod.*where).find(key); }
};

// A mark that names a group. With a dialect it names a group object. Otherwise `family` keeps equal
// names from different schedulers apart.
struct GroupMark {
  Mark mark;
  std::optional<Dialect> dialect;
  std::string_view family;
};

// If a pod has several, the first in this list decides.
constexpr std::array kGroupMarks = {
    GroupMark{{&Pod::annotations, marks::kNativeGroup}, Dialect::kNative},
    GroupMark{{&Pod::annotations, marks::kNativeWorkload}, Dialect::kNativeWorkload},
    GroupMark{{&Pod::labels, "scheduling.x-k8s.io/pod-group"}, Dialect::kCoscheduling},
    GroupMark{{&Pod::labels, "pod-group.scheduling.sigs.k8s.io"}, Dialect::kCoscheduling},
    GroupMark{{&Pod::annotations, "scheduling.k8s.io/group-name"}, Dialect::kVolcano},
    GroupMark{{&Pod::annotations, "pod-group-name"}, Dialect::kKai},
    GroupMark{{&Pod::labels, marks::kGroup}, {}, "label"},
    GroupMark{{&Pod::labels, "pod-group.scheduling.sigs.k8s.io/name"}, {}, "label-only"},
    GroupMark{{&Pod::annotations, "gang.scheduling.koordinator.sh/name"}, {}, "koordinator"},
    GroupMark{{&Pod::annotations, "kueue.x-k8s.io/pod-group-name"}, {}, "kueue"},
    GroupMark{{&Pod::labels, "kueue.x-k8s.io/pod-group-name"}, {}, "kueue"},
};

constexpr std::string_view kVolcanoMinimum = "scheduling.volcano.sh/group-min-member";
constexpr std::string_view kKaiMinimum = "kai.scheduler/batch-min-member";

constexpr std::array kMinimumMarks = {
    Mark{&Pod::annotations, marks::kMinMembers},
    Mark{&Pod::labels, "pod-group.scheduling.sigs.k8s.io/min-available"},
    Mark{&Pod::annotations, "gang.scheduling.koordinator.sh/min-available"},
    Mark{&Pod::annotations, "kueue.x-k8s.io/pod-group-total-count"},
    Mark{&Pod::annotations, kVolcanoMinimum},
    Mark{&Pod::annotations, kKaiMinimum},
};

// In a JobSet, KAI's mark counts other things than the gang's pods.
std::optional<std::string_view> minimum_on(const Pod& pod, const Mark& mark) {
  const auto text = mark.on(pod);
  if (text && mark.key == kKaiMinimum && pod.labels.contains(operator_keys::kJobSetName))
    return std::nullopt;
  return text;
}

Membership by_controller(const Pod& pod) {
  if (!pod.controller) return {"pod/" + pod.uid, pod.name};
  const Controller& owner = *pod.controller;
  if (const std::string deployment = deployment_of(pod); !deployment.empty())
    return {"deployment/" + deployment, deployment};
  return {fmt::format("owner/{}/{}/{}", owner.kind, owner.name, owner.uid), owner.name};
}

}  // namespace

Membership group_of_object(Dialect dialect, const std::string& ns, std::string_view name) {
  const std::string_view object =
      dialect == Dialect::kNativeWorkload ? name.substr(0, name.find('/')) : name;
  return {fmt::format("object/{}{}", key_prefix(dialect), name), std::string(name),
          fmt::format("{}{}/{}", key_prefix(dialect), ns, object)};
}

std::optional<Membership> named_group(const Pod& pod) {
  if (pod.labels.empty() && pod.annotations.empty()) return std::nullopt;
  for (const auto& [mark, dialect, family] : kGroupMarks) {
    const auto name = mark.on(pod);
    if (!name || name->empty()) continue;
    if (dialect) return group_of_object(*dialect, pod.ns, *name);
    return Membership{fmt::format("{}/{}", family, *name), std::string(*name)};
  }
  return std::nullopt;
}

bool has_minimum_mark(const Pod& pod) {
  return !pod.annotations.empty() && (pod.annotations.contains(marks::kMinMembers) ||
                                      pod.annotations.contains(kVolcanoMinimum) ||
                                      minimum_on(pod, {&Pod::annotations, kKaiMinimum}));
}

std::optional<Membership> membership_of(const Pod& pod) {
  if (std::optional<Membership> named = named_group(pod)) return named;
  if (has_minimum_mark(pod) || has_topology_marks(pod.annotations)) return by_controller(pod);
  return std::nullopt;
}

Result<int> stated_minimum(std::span<const Pod* const> pods) {
  int minimum = 0;
  for (const Pod* pod : pods) {
    for (const Mark& mark : kMinimumMarks) {
      const auto text = minimum_on(*pod, mark);
      if (!text) continue;
      const int64_t number = parse_integer(*text).value_or(0);
      if (number < 1 || number > std::numeric_limits<int>::max()) {
        return fail(fmt::format("The {} {} of pod {} is \"{}\", not a number above 0",
                                mark.where == &Pod::labels ? "label" : "annotation", mark.key,
                                pod->name, *text));
      }
      minimum = std::max(minimum, static_cast<int>(number));
    }
  }
  return minimum;
}

}  // namespace platoon
