#include "plugins/gang/dialects.h"

#include <fmt/format.h>

#include <array>

#include "model/integer.h"
#include "model/marks.h"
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

constexpr std::array kMinimumMarks = {
    Mark{&Pod::annotations, marks::kMinMembers},
    Mark{&Pod::labels, "pod-group.scheduling.sigs.k8s.io/min-available"},
    Mark{&Pod::annotations, "gang.scheduling.koordinator.sh/min-available"},
    Mark{&Pod::annotations, "kueue.x-k8s.io/pod-group-total-count"},
};

Membership by_controller(const Pod& pod) {
  if (!pod.controller) return {"pod/" + pod.uid, pod.name};
  const Controller& owner = *pod.controller;
  if (const std::string deployment = deployment_of(pod); !deployment.empty())
    return {"deployment/" + deployment, deployment};
  return {fmt::format("owner/{}/{}/{}", owner.kind, owner.name, owner.uid), owner.name};
}

}  // namespace

std::optional<Membership> membership_of(const Pod& pod) {
  if (pod.labels.empty() && pod.annotations.empty()) return std::nullopt;
  for (const auto& [mark, dialect, family] : kGroupMarks) {
    const auto name = mark.on(pod);
    if (!name || name->empty()) continue;
    if (!dialect) return Membership{fmt::format("{}/{}", family, *name), std::string(*name)};
    const std::string_view object =
        dialect == Dialect::kNativeWorkload ? name->substr(0, name->find('/')) : *name;
    return Membership{fmt::format("object/{}{}", key_prefix(*dialect), *name), std::string(*name),
                      fmt::format("{}{}/{}", key_prefix(*dialect), pod.ns, object)};
  }
  if (pod.annotations.contains(marks::kMinMembers) || has_topology_marks(pod))
    return by_controller(pod);
  return std::nullopt;
}

Result<int> stated_minimum(std::span<const Pod* const> pods) {
  int minimum = 0;
  for (const Pod* pod : pods) {
    for (const Mark& mark : kMinimumMarks) {
      const auto text = mark.on(*pod);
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
