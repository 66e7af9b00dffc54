#include "scheduler/state/gang_progress.h"

#include <absl/container/flat_hash_set.h>

#include <iterator>
#include <span>
#include <tuple>

#include "model/result.h"

namespace platoon {
namespace {

template <class T>
using OrShort = tl::expected<T, cause::SubgroupShort>;
using PodChoice = absl::flat_hash_set<const Pod*>;

// By rank.
template <class Predicate>
GangProgress::Pods members_if(const GangSpec& spec, Predicate predicate) {
  GangProgress::Pods found;
  for (const RankedPod& member : spec.members) {
    if (predicate(member.pod)) found.push_back(member.pod);
  }
  return found;
}

void sort_unique(GangProgress::Pods& pods) {
  std::ranges::sort(pods);
  pods.erase(std::unique(pods.begin(), pods.end()), pods.end());
}

std::vector<RankedPod> ranked_by_name(const Members& members) {
  GangProgress::Pods pods = members.ready;
  pods.insert(pods.end(), members.placed.begin(), members.placed.end());
  std::ranges::sort(pods, {}, [](const Pod* pod) { return std::tie(pod->name, pod->uid); });
  std::vector<RankedPod> ranked;
  ranked.reserve(pods.size());
  for (const Pod* pod : pods) ranked.push_back({pod, static_cast<int>(ranked.size())});
  return ranked;
}

void fill_in_defaults(const Members& members, Admission& admission) {
  admission.started = std::max(admission.started, static_cast<int>(members.placed.size()));
  admission.missing = std::max({admission.missing, admission.minimum - admission.started, 0});
  GangSpec& whole = admission.whole;
  if (whole.members.empty()) whole.members = ranked_by_name(members);
  if (whole.name.empty()) whole.name = "gang";
  whole.min_pods = admission.minimum - admission.collected;
}

}  // namespace

// Chooses the ready pods that a gang or subgroup needs besides those that have started: of the
// subgroups, those with a leader and then those that need the fewest, and of the pods, the leaders
// and then the first by rank.
class GangProgress::Chooser {
 public:
  Chooser(const Members& members, const Pods& leaders)
      : ready_(members.ready.begin(), members.ready.end()),
        blocked_(members.blocked.begin(), members.blocked.end()),
        leaders_(leaders.begin(), leaders.end()) {}

  bool is_ready(const Pod* pod) const { return ready_.contains(pod); }
  bool has_started(const Pod* pod) const { return !is_ready(pod) && !blocked_.contains(pod); }
  bool is_essential(const Pod* pod) const { return essential_.contains(pod); }

  // Makes the choice that is_essential() answers from. The error says what is short.
  OrShort<void> choose_essential(const GangSpec& whole) {
    return choose(whole).map([&](PodChoice chosen) { essential_ = std::move(chosen); });
  }

  OrShort<PodChoice> choose(const GangSpec& spec) const {
    OrShort<PodChoice> chosen = choose_for_subgroups(spec);
    if (!chosen) return chosen;
    for (const Pod* leader : own_leaders(spec)) {
      if (is_ready(leader)) {
        chosen->insert(leader);
      } else if (!has_started(leader)) {
        return tl::make_unexpected(cause::SubgroupShort{"leader " + leader->name, 0, 1});
      }
    }
    int64_t have = std::ranges::count_if(spec.members, [&](const RankedPod& member) {
      return has_started(member.pod) || chosen->contains(member.pod);
    });
    for (const RankedPod& member : spec.members) {
      if (have >= spec.min_pods) break;
      if (!is_ready(member.pod) || chosen->contains(member.pod)) continue;
      chosen->insert(member.pod);
      ++have;
    }
    if (have < spec.min_pods) {
      return tl::make_unexpected(
          cause::SubgroupShort{spec.name, static_cast<int>(have), spec.min_pods});
    }
    return chosen;
  }

 private:
  struct Option {
    PodChoice pods;
    bool has_leader;
  };

  Pods leaders_in(const GangSpec& spec) const {
    return members_if(spec, [&](const Pod* pod) { return leaders_.contains(pod); });
  }

  // The leader of a subgroup comes with that subgroup, which may be one of several replicas.
  Pods own_leaders(const GangSpec& spec) const {
    Pods own = leaders_in(spec);
    for (const GangSpec& child : spec.children) {
      if (own.empty() || child.is_topology_only) continue;
      for (const Pod* leader : leaders_in(child)) std::erase(own, leader);
    }
    return own;
  }

  OrShort<PodChoice> choose_for_subgroups(const GangSpec& spec) const {
    std::vector<Option> options;
    std::optional<cause::SubgroupShort> shortfall;
    int subgroups = 0;
    for (const GangSpec& child : spec.children) {
      if (child.is_topology_only) continue;
      ++subgroups;
      OrShort<PodChoice> option = choose(child);
      if (option) {
        options.push_back({*std::move(option), !leaders_in(child).empty()});
      } else if (!shortfall) {
        shortfall = option.error();
      }
    }
    const int wanted = std::max(spec.min_children.value_or(subgroups), 0);
    if (std::ssize(options) < wanted) {
      return tl::make_unexpected(shortfall.value_or(
          cause::SubgroupShort{spec.name, static_cast<int>(options.size()), wanted, true}));
    }
    std::ranges::stable_sort(options, {}, [](const Option& option) {
      return std::pair(!option.has_leader, option.pods.size());
    });
    PodChoice chosen;
    for (const Option& option : std::span(options).first(wanted))
      chosen.insert(option.pods.begin(), option.pods.end());
    return chosen;
  }

  PodChoice ready_;
  PodChoice blocked_;
  PodChoice leaders_;
  PodChoice essential_;
};

GangProgress GangProgress::derive(const Members& members, Admission& admission) {
  fill_in_defaults(members, admission);
  GangProgress progress;
  // A gang that waits for its group object does not know its minimum, so it spares nobody.
  if (!admission.wait || admission.wait->reason != WaitReason::kWaitingForMembers)
    progress.spare_ = std::max(admission.started - admission.minimum, 0);

  if (admission.whole.has_subgroups()) {
    progress.apply_subgroups(members, admission);
  } else if (!admission.whole.leaders.empty()) {
    progress.apply_leaders(members, admission);
  }
  if (admission.goes_whole) progress.spare_ = 0;
  const Pods& leaders = admission.whole.leaders;
  progress.indispensable_.insert(progress.indispensable_.end(), leaders.begin(), leaders.end());
  sort_unique(progress.indispensable_);
  if (!admission.wait && std::ssize(members.ready) < admission.missing) {
    admission.wait = {
        WaitReason::kWaitingForMembers,
        cause::MemberNotReady{admission.started + static_cast<int>(members.ready.size()),
                              admission.started + admission.missing}};
  }
  // Only a gang that needs several members is ever rolled back.
  if (admission.minimum <= 1) admission.is_evicted_at_a_cost = false;
  return progress;
}

void GangProgress::apply_leaders(const Members& members, Admission& admission) {
  const Chooser chooser(members, admission.whole.leaders);
  const Pods& leaders = admission.whole.leaders;
  Pods absent;
  std::ranges::copy_if(leaders, std::back_inserter(absent),
                       [&](const Pod* pod) { return !chooser.has_started(pod); });
  if (absent.empty()) return;
  admission.missing = std::max(admission.missing, static_cast<int>(absent.size()));
  admission.minimum = std::max(admission.minimum, admission.started + admission.missing);
  if (admission.wait) return;
  for (const Pod* leader : absent) {
    if (chooser.is_ready(leader)) continue;
    const int ready =
        std::min(admission.started + static_cast<int>(members.ready.size()), admission.minimum - 1);
    admission.wait = {WaitReason::kWaitingForMembers,
                      cause::MemberNotReady{ready, admission.minimum, leader->name,
                                            leader->gates.empty() ? "" : leader->gates.front(),
                                            leader->unsupported}};
    return;
  }
  // If it takes all ready pods, there is nothing to choose.
  if (std::ssize(members.ready) <= admission.missing) return;
  PodChoice chosen(absent.begin(), absent.end());
  for (const RankedPod& member : admission.whole.members) {
    if (std::ssize(chosen) < admission.missing && chooser.is_ready(member.pod))
      chosen.insert(member.pod);
  }
  essential_ = members_if(admission.whole, [&](const Pod* pod) { return chosen.contains(pod); });
}

void GangProgress::apply_subgroups(const Members& members, Admission& admission) {
  const auto wait_for_members = [&](const Cause& why) {
    if (!admission.wait) admission.wait = {WaitReason::kWaitingForMembers, why};
  };
  Chooser chooser(members, admission.whole.leaders);
  if (const OrShort<void> met = chooser.choose_essential(admission.whole); !met) {
    admission.minimum = std::max(admission.minimum, admission.started + 1);
    admission.missing = admission.minimum - admission.started;
    wait_for_members(met.error());
    return;
  }
  essential_ =
      members_if(admission.whole, [&](const Pod* pod) { return chooser.is_essential(pod); });
  admission.missing = static_cast<int>(essential_.size());
  if (!essential_.empty()) admission.minimum = admission.started + admission.missing;

  classify_members(admission.whole, chooser);
  sort_unique(withheld_);
  if (!withheld_.empty() && withheld_.size() == members.ready.size())
    wait_for_members(cause::Remark{"The gang is running, and the pod's subgroup is not complete"});
}

// A subgroup that the minimum leaves out still starts whole or not at all. One that runs, or is
// about to, keeps its own minimum.
void GangProgress::classify_members(const GangSpec& spec, const Chooser& chooser) {
  const auto is_ready = [&](const Pod* pod) { return chooser.is_ready(pod); };
  for (const GangSpec& child : spec.children) {
    if (child.is_topology_only) continue;
    const OrShort<PodChoice> chosen = chooser.choose(child);
    if (!chosen) {
      for (const Pod* pod : members_if(child, is_ready)) {
        if (!chooser.is_essential(pod)) withheld_.push_back(pod);
      }
      continue;
    }
    const Pods needed = members_if(child, [&](const Pod* pod) { return chosen->contains(pod); });
    if (!needed.empty() && !chooser.is_essential(needed.front())) {
      together_.push_back(members_if(child, is_ready));
      continue;
    }
    classify_members(child, chooser);
    Pods started = members_if(child, [&](const Pod* pod) { return chooser.has_started(pod); });
    started.resize(std::min<size_t>(started.size(), std::max(child.min_pods, 0)));
    indispensable_.insert(indispensable_.end(), started.begin(), started.end());
  }
}

}  // namespace platoon
