#include "scheduler/state/gang_progress.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <iterator>
#include <tuple>

#include "scheduler/state/minimum_search.h"

namespace platoon {
namespace {

using PodChoice = absl::flat_hash_set<const Pod*>;

struct Readiness {
  explicit Readiness(const Members& members)
      : ready(members.ready.begin(), members.ready.end()),
        absent(members.blocked.begin(), members.blocked.end()) {}

  bool is_ready(const Pod* pod) const { return ready.contains(pod); }
  bool has_started(const Pod* pod) const { return !is_ready(pod) && !absent.contains(pod); }

  // Nothing is known of the nodes yet, so all ready pods count as alike.
  MinimumSearch search(const Admission& admission) const {
    const auto shape_of = [this](const Pod* pod) {
      if (is_ready(pod)) return 0;
      return has_started(pod) ? MinimumSearch::kStarted : MinimumSearch::kAbsent;
    };
    return {admission, shape_of};
  }

  PodChoice ready;
  PodChoice absent;
};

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

// The subgroups that run, and the pods that each needs for its own minimum.
using SubgroupNeeds = absl::flat_hash_map<const GangSpec*, GangProgress::Pods>;

class SpareSubgroupFinder {
 public:
  SpareSubgroupFinder(const GangSpec& whole, const SubgroupNeeds& needs, const Readiness& readiness)
      : needs_(needs), readiness_(readiness) {
    count_needs(whole, 1);
    for (const Pod* leader : whole.leaders) ++needed_[leader];
    find_below(whole);
  }

  std::vector<GangProgress::SpareSubgroup> take() && { return std::move(found_); }

 private:
  void count_needs(const GangSpec& spec, int sign) {
    if (const auto own = needs_.find(&spec); own != needs_.end()) {
      for (const Pod* pod : own->second) needed_[pod] += sign;
    }
    for (const GangSpec& child : spec.children) count_needs(child, sign);
  }

  // Members above a subgroup's minimum go one by one, and must not be offered twice.
  bool is_needed_only_by(const GangSpec& subgroup, const GangProgress::Pods& pods) {
    const auto is_needed = [&](const Pod* pod) { return needed_[pod] > 0; };
    if (pods.empty() || !std::ranges::all_of(pods, is_needed)) return false;
    count_needs(subgroup, -1);
    const bool is_needed_outside = std::ranges::any_of(pods, is_needed);
    count_needs(subgroup, 1);
    return !is_needed_outside;
  }

  void find_below(const GangSpec& parent) {
    const auto runs = [&](const GangSpec& child) { return needs_.contains(&child); };
    const auto running = static_cast<int>(std::ranges::count_if(parent.children, runs));
    const int most = running - std::max(parent.min_children.value_or(running), 0);
    const int id = ++parents_;
    for (const GangSpec& child : parent.children) {
      if (!runs(child)) continue;
      GangProgress::Pods pods =
          members_if(child, [&](const Pod* pod) { return readiness_.has_started(pod); });
      if (most > 0 && is_needed_only_by(child, pods)) {
        found_.push_back({std::move(pods), id, most});
      } else {
        find_below(child);
      }
    }
  }

  const SubgroupNeeds& needs_;
  const Readiness& readiness_;
  absl::flat_hash_map<const Pod*, int> needed_;
  int parents_ = 0;
  std::vector<GangProgress::SpareSubgroup> found_;
};

void fill_in_defaults(const Members& members, Admission& admission) {
  admission.started = std::max(admission.started, static_cast<int>(members.placed.size()));
  admission.missing = std::max({admission.missing, admission.minimum - admission.started, 0});
  GangSpec& whole = admission.whole;
  if (whole.members.empty()) whole.members = ranked_by_name(members);
  if (whole.name.empty()) whole.name = "gang";
  whole.min_pods = admission.minimum - admission.collected;
}

}  // namespace

GangProgress GangProgress::derive(const Members& members, Admission& admission) {
  fill_in_defaults(members, admission);
  GangProgress derived;
  Parts& progress = *(derived.parts_ = std::make_unique<Parts>());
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
  return derived;
}

void GangProgress::Parts::apply_leaders(const Members& members, Admission& admission) {
  const Readiness readiness(members);
  const Pods& leaders = admission.whole.leaders;
  Pods absent;
  std::ranges::copy_if(leaders, std::back_inserter(absent),
                       [&](const Pod* pod) { return !readiness.has_started(pod); });
  if (absent.empty()) return;
  admission.missing = std::max(admission.missing, static_cast<int>(absent.size()));
  admission.minimum = std::max(admission.minimum, admission.started + admission.missing);
  if (admission.wait) return;
  for (const Pod* leader : absent) {
    if (readiness.is_ready(leader)) continue;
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
    if (std::ssize(chosen) < admission.missing && readiness.is_ready(member.pod))
      chosen.insert(member.pod);
  }
  essential_ = members_if(admission.whole, [&](const Pod* pod) { return chosen.contains(pod); });
}

void GangProgress::Parts::apply_subgroups(const Members& members, Admission& admission) {
  const auto wait_for_members = [&](const Cause& why) {
    if (!admission.wait) admission.wait = {WaitReason::kWaitingForMembers, why};
  };
  Readiness readiness(members);
  MinimumSearch search = readiness.search(admission);
  if (const std::optional<cause::SubgroupShort> shortfall = search.shortfall()) {
    admission.minimum = std::max(admission.minimum, admission.started + 1);
    admission.missing = admission.minimum - admission.started;
    return wait_for_members(*shortfall);
  }
  // The pods of an incomplete subgroup wait, unless the gang has no minimum without them.
  for (Pods stranded = search.stranded(); !stranded.empty(); stranded = search.stranded()) {
    for (const Pod* pod : stranded) readiness.absent.insert(readiness.ready.extract(pod));
    withheld_.insert(withheld_.end(), stranded.begin(), stranded.end());
    search = readiness.search(admission);
    if (!search.shortfall()) continue;
    withheld_.clear();
    readiness = Readiness(members);
    search = readiness.search(admission);
    break;
  }
  sort_unique(withheld_);

  const Pods first = search.least(MinimumSearch::Measure::kGpus);
  const PodChoice chosen(first.begin(), first.end());
  essential_ = members_if(admission.whole, [&](const Pod* pod) { return chosen.contains(pod); });
  const size_t fewest = std::min(first.size(), search.least(MinimumSearch::Measure::kPods).size());
  admission.missing = static_cast<int>(fewest);
  if (!essential_.empty()) admission.minimum = admission.started + admission.missing;

  // A subgroup that the minimum leaves out still starts whole or not at all. One that runs, or is
  // about to, keeps its own minimum.
  SubgroupNeeds needs;
  search.for_each_subgroup(first, [&](const GangSpec& subgroup, bool is_met) {
    Pods pods = members_if(subgroup, [&](const Pod* pod) {
      return is_met ? readiness.has_started(pod) : readiness.is_ready(pod);
    });
    if (!is_met) return together_.push_back(std::move(pods));
    pods.resize(std::min<size_t>(pods.size(), std::max(subgroup.min_pods, 0)));
    indispensable_.insert(indispensable_.end(), pods.begin(), pods.end());
    needs[&subgroup] = std::move(pods);
  });
  if (first.empty())
    spare_subgroups_ = SpareSubgroupFinder(admission.whole, needs, readiness).take();
  if (!withheld_.empty() && withheld_.size() == members.ready.size())
    wait_for_members(cause::Remark{"The gang is running, and the pod's subgroup is not complete"});
}

}  // namespace platoon
