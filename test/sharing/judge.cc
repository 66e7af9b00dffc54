#include "sharing/judge.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace platoon::test {
namespace {

using Stage = Scene::Stage;

constexpr int kOutsizedFactor = 8;
constexpr int64_t kRestartSeconds = 600;
constexpr double kGpusOfAPodWithout = 1.0 / 16;

int passed_over_in(const Harm& harm, int queue) {
  return harm.passed_over.contains(queue) ? harm.passed_over.at(queue) : 0;
}

}  // namespace

bool Harm::is_less_than(const Harm& other) const {
  const auto key = [](const Harm& harm) {
    return std::tie(harm.is_outsized, harm.cuts_guarantee, harm.ground, harm.standing);
  };
  if (key(*this) != key(other)) return key(*this) < key(other);
  const auto spares_more = [&](int queue) {
    return passed_over_in(*this, queue) < passed_over_in(other, queue);
  };
  const auto is_no_worse = [&](int queue) {
    return passed_over_in(*this, queue) <= passed_over_in(other, queue);
  };
  if (queues == other.queues && std::ranges::all_of(queues, is_no_worse) &&
      std::ranges::any_of(queues, spares_more))
    return true;
  return lost_work < other.lost_work - 1 &&
         std::ranges::all_of(passed_over, [&](const auto& own) { return is_no_worse(own.first); });
}

std::string Choice::describe(const Scene& scene) const {
  constexpr std::array<const char*, 4> kNames = {"guests", "overdue", "borrowed", "outranked"};
  return fmt::format(
      "{}: {}{}{}, standing {}, passed over {}, lost work {:.0f}", scene.names_of(victims),
      harm.is_outsized ? "outsized, " : "", harm.cuts_guarantee ? "cuts a guarantee, " : "",
      kNames[static_cast<int>(harm.ground)], harm.standing, harm.passed_over, harm.lost_work);
}

Judge::Judge(const Scene& scene, std::vector<int> taker)
    : scene_(scene),
      shares_(scene),
      taker_(std::move(taker)),
      job_(scene.pods[taker_.at(0)].job),
      queue_(scene.jobs[job_].queue),
      usage_(scene.queues.size()) {
  const bool may_start = scene.is_admitted(job_);
  for (int node = 0; node < std::ssize(scene.nodes); ++node) {
    free_.push_back(scene.nodes[node].size);
    is_usable_.push_back(may_start && !scene.nodes[node].is_cordoned &&
                         std::ranges::count(scene.jobs[job_].avoided, node) == 0 &&
                         std::ranges::count(scene.jobs[job_].barred, node) == 0 &&
                         scene.may_use(job_, node));
  }
  for (int index = 0; index < std::ssize(scene.pods); ++index) {
    const Scene::Pod& pod = scene.pods[index];
    if (!pod.counts()) continue;
    move(index, pod.node, 1);
    if (pod.job == job_) racks_.insert(scene.nodes[pod.node].rack);
  }
  for (const int level : scene.levels(queue_)) {
    if (scene.queues[level].limit != kNoneStated) limited_levels_.push_back(level);
  }
  for (const std::vector<int>& pods : {shares_.entitled_pods(queue_), taker_}) {
    int64_t gpus = 0;
    for (const int pod : pods) gpus += scene.amounts_of(pod, -1)[kGpus];
    entitled_gpus_ = std::max(entitled_gpus_, gpus);
  }
  if (!scene.jobs[job_].mixes_models &&
      std::ranges::any_of(scene.nodes,
                          [](const Scene::Node& node) { return node.model.has_value(); }))
    keep_roles_on_one_model();
}

// A role is split only if it is so already, or no model could hold it. The scenes with models have
// no endless pods, so for that all other jobs count as gone.
void Judge::keep_roles_on_one_model() {
  std::vector<int> others;
  std::vector<int> own;
  for (int pod = 0; pod < std::ssize(scene_.pods); ++pod) {
    if (scene_.pods[pod].counts()) (scene_.pods[pod].job == job_ ? own : others).push_back(pod);
  }
  set_gone(others, true);
  for (const int pod : taker_) {
    const Size& role = scene_.pods[pod].size;
    std::set<std::optional<Measure>> models;
    for (const int member : own) {
      if (scene_.pods[member].size == role)
        models.insert(scene_.nodes[scene_.pods[member].node].model);
    }
    if (role.gpus == 0 || models.size() > 1) continue;
    unsplit_.push_back(role);
    const bool is_extra = std::ssize(own) >= scene_.jobs[job_].minimum && !models.empty();
    if (!is_extra && !fits()) unsplit_.pop_back();
  }
  set_gone(others, false);
}

bool Judge::splits_role(int pod, int node, const std::vector<int>& chosen) const {
  const Size& role = scene_.pods[pod].size;
  if (std::ranges::count(unsplit_, role) == 0) return false;
  const auto differs = [&](int other, int at) {
    return scene_.pods[other].size == role && scene_.nodes[at].model != scene_.nodes[node].model;
  };
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (differs(taker_[i], chosen[i])) return true;
  }
  return std::ranges::any_of(scene_.pods_of(job_), [&](int other) {
    return scene_.pods[other].counts() && differs(other, scene_.pods[other].node);
  });
}

void Judge::move(int pod, int node, int sign) {
  const Size& size = scene_.pods[pod].size;
  Size& free = free_[node];
  free = {free.gpus - sign * size.gpus, free.slices - sign * size.slices,
          free.cpus - sign * size.cpus};
  charge(usage_, scene_, pod, node, sign);
}

void Judge::set_gone(const std::vector<int>& pods, bool are_gone) {
  for (const int pod : pods) move(pod, scene_.pods[pod].node, are_gone ? -1 : 1);
}

void Judge::set_placed(const std::vector<int>& nodes, bool are_placed) {
  for (size_t i = 0; i < nodes.size(); ++i) move(taker_[i], nodes[i], are_placed ? 1 : -1);
}

bool Judge::has_room(int pod, int node, const std::vector<int>& chosen) const {
  const Size& size = scene_.pods[pod].size;
  const Size& free = free_[node];
  if (size.gpus > free.gpus || size.slices > free.slices || size.cpus > free.cpus) return false;
  const Scene::Job& job = scene_.jobs[job_];
  if (!is_usable_[node] || (size.gpus > 0 && job.uses_claims != scene_.nodes[node].has_claims))
    return false;
  if (splits_role(pod, node, chosen)) return false;
  const int rack = scene_.nodes[node].rack;
  if (job.needs_rack && (racks_.size() > racks_.count(rack) ||
                         (!chosen.empty() && scene_.nodes[chosen[0]].rack != rack)))
    return false;
  const Amounts amounts = scene_.amounts_of(pod, node);
  for (const int level : limited_levels_) {
    for (int measure = 0; measure < kMeasures; ++measure) {
      const std::optional<int64_t> limit = scene_.queues[level].limit[measure];
      if (limit && amounts[measure] > 0 && usage_[level][measure] + amounts[measure] > *limit)
        return false;
    }
  }
  return true;
}

// Visits each placement of the taker, with its pods in place, until one is accepted.
bool Judge::find_placement(std::vector<int>& chosen, const Visit& accepts) {
  const size_t next = chosen.size();
  if (next == taker_.size())
    return shares_.leaves_guarantees_whole(taker_, chosen) && accepts(chosen);
  const int pod = taker_[next];
  const bool is_like_last = next > 0 && scene_.pods[pod].size == scene_.pods[taker_[next - 1]].size;
  for (int node = is_like_last ? chosen.back() : 0; node < std::ssize(free_); ++node) {
    if (!has_room(pod, node, chosen)) continue;
    move(pod, node, 1);
    chosen.push_back(node);
    const bool is_found = find_placement(chosen, accepts);
    chosen.pop_back();
    move(pod, node, -1);
    if (is_found) return true;
  }
  return false;
}

bool Judge::fits() {
  std::vector<int> chosen;
  return find_placement(chosen, [](const std::vector<int>& /*nodes*/) { return true; });
}

std::vector<Judge::Unit> Judge::units_of(const std::vector<int>& victims) const {
  std::map<int, std::vector<int>> by_job;
  for (const int pod : victims) by_job[scene_.pods[pod].job].push_back(pod);
  std::vector<Unit> units;
  for (const auto& [job, pods] : by_job) {
    if (pods.size() == scene_.pods_of(job, Stage::kRunning).size()) {
      units.push_back({job, pods});
    } else {
      for (const int pod : pods) units.push_back({job, {pod}});
    }
  }
  return units;
}

// Whether it may have borrowed the taker's reservation. Who may borrow one is judged at the start.
bool Judge::is_guest(int job) const {
  const std::optional<int64_t> since = scene_.jobs[job_].reserved_since;
  return since && (scene_.jobs[job].accepts_eviction ||
                   std::ranges::any_of(scene_.pods_of(job, Stage::kRunning), [&](int pod) {
                     return scene_.pods[pod].started >= *since;
                   }));
}

Ground Judge::ground_against(const Unit& unit) const {
  if (!is_rival_ && is_guest(unit.job)) return Ground::kGuest;
  if (!scene_.jobs[job_].spares_overdue && scene_.is_overdue(unit.pods)) return Ground::kOverdue;
  return scene_.jobs[unit.job].queue == queue_ ? Ground::kOutranked : Ground::kBorrowed;
}

std::string Judge::protection_of(int pod, Ground ground) const {
  const Scene::Pod& victim = scene_.pods[pod];
  const Scene::Job& job = scene_.jobs[victim.job];
  if (scene_.jobs[job_].never_preempts) return "protection: the taker never preempts";
  if (victim.job == job_) return "law 1: the taker evicts its own member " + victim.name;
  if (scene_.jobs[job_].replaced_by == victim.job && ground != Ground::kGuest)
    return "law 10: an overdue job takes its room back from " + victim.name;
  if (job.is_protected) return "protection: a mark protects " + victim.name;
  const std::optional<int64_t> least =
      scene_.inherited(job.queue, job.queue == queue_ ? &Scene::Queue::min_runtime
                                                      : &Scene::Queue::min_runtime_before_reclaim);
  if (scene_.now - victim.started < std::max(scene_.min_runtime, least.value_or(0)))
    return "protection: a minimum run time protects " + victim.name;
  for (const int level : scene_.levels_apart(job.queue, queue_)) {
    const Scene::Queue& queue = scene_.queues[level];
    if (!scene_.queues[queue.is_direct ? queue.parent : level].is_reclaimable)
      return "protection: the queue of " + victim.name + " is not reclaimable";
  }
  if (ground == Ground::kOutranked && job.priority >= scene_.jobs[job_].priority)
    return "law 3: " + victim.name + " has no lower priority";
  if (ground == Ground::kOutranked && is_shielded(victim.job))
    return "law 10: beyond its share, it preempts " + victim.name + ", which has another guarantee";
  return "";
}

bool Judge::is_shielded(int job) const {
  const Measure own = scene_.measure_of(job_);
  const Measure other = scene_.measure_of(job);
  const auto guarantees_other = [&](int level) { return shares_.guarantee(level)[other] > 0; };
  if (own == other || scene_.jobs[job_].is_protected ||
      std::ranges::none_of(scene_.levels(queue_), guarantees_other))
    return false;
  Usage usage = shares_.usage();
  for (const int pod : taker_) charge(usage, scene_, pod, -1);
  return usage[0] != usage[queue_] && shares_.borrowed(queue_, usage[queue_], own) > 0 &&
         (shares_.is_contested(own) || !shares_.is_within_fair_share(queue_, usage[queue_], own));
}

std::string Judge::budget_against(const std::vector<int>& victims) const {
  std::vector<int> spent(scene_.budgets.size());
  for (const int pod : victims) {
    const Scene::Pod& victim = scene_.pods[pod];
    if (victim.budgets.size() > 1 && victim.health != PodHealth::kPending)
      return "law 8: " + victim.name + " has two budgets";
    if (!scene_.spends_budget(pod)) continue;
    const int budget = victim.budgets[0];
    if (++spent[budget] > scene_.budgets[budget].allowed)
      return "law 8: no budget is left for " + victim.name;
  }
  return "";
}

std::string Judge::protection_against(const std::vector<int>& victims) const {
  if (!scene_.is_admitted(job_)) return "law 9: the taker's namespace may not use its queue";
  for (const Unit& unit : units_of(victims)) {
    for (const int pod : unit.pods) {
      if (std::string why = protection_of(pod, ground_against(unit)); !why.empty()) return why;
    }
    const std::vector<int> running = scene_.pods_of(unit.job, Stage::kRunning);
    // A member on a deleted node does not run on.
    const auto left = std::ranges::count_if(running, [&](int pod) {
      return std::ranges::count(victims, pod) == 0 && scene_.nodes[scene_.pods[pod].node].exists;
    });
    if (left > 0 && (left < scene_.jobs[unit.job].minimum || scene_.pods[unit.pods[0]].is_leader))
      return "law 7: the gang cannot spare " + scene_.names_of(unit.pods);
    if (left == 0 && !scene_.pods_of(unit.job, Stage::kPromised).empty())
      return "law 1: room is being cleared for the gang of " + scene_.names_of(unit.pods);
  }
  return budget_against(victims);
}

// Each set of the unit's pods that could run on by itself. Members that joined an overdue gang late
// go on that ground only with the rest.
std::vector<std::vector<int>> Judge::parts_to_keep_of(const Unit& unit) const {
  if (unit.pods.size() == 1) return {unit.pods};
  const bool is_overdue = !scene_.jobs[job_].spares_overdue && scene_.is_overdue(unit.pods);
  std::vector<std::vector<int>> parts;
  for (unsigned set = 1; set < 1U << unit.pods.size(); ++set) {
    std::vector<int> part;
    bool can_run = true;
    for (size_t i = 0; i < unit.pods.size(); ++i) {
      if ((set >> i & 1) != 0) {
        part.push_back(unit.pods[i]);
      } else if (scene_.pods[unit.pods[i]].is_leader ||
                 (is_overdue && !scene_.is_overdue({unit.pods[i]}))) {
        can_run = false;
      }
    }
    if (part == unit.pods || (can_run && std::ssize(part) >= scene_.jobs[unit.job].minimum))
      parts.push_back(std::move(part));
  }
  return parts;
}

// The victims must be gone, and the taker not placed.
std::string Judge::needless_among(const std::vector<Unit>& units) {
  for (const Unit& unit : units) {
    for (const std::vector<int>& part : parts_to_keep_of(unit)) {
      set_gone(part, false);
      const bool is_needless = fits();
      set_gone(part, true);
      if (is_needless) return "law 1: the taker fits without evicting " + scene_.names_of(part);
    }
  }
  return "";
}

// The victims must be gone and the taker placed, as for the next four. `reclaimed` lacks only the
// borrowers, since guests and overdue jobs can go after them.
std::string Judge::right_against(const Unit& unit, const Usage& reclaimed,
                                 const std::vector<int>& nodes) const {
  const int other = scene_.jobs[unit.job].queue;
  const Measure measure = scene_.measure_of(job_);
  bool is_within_share = false;
  for (const int level : scene_.levels_apart(queue_, other)) {
    if (borrows_nothing_for_taker(level, nodes)) return "";
    is_within_share |= shares_.is_within_fair_share(level, usage_[level], measure);
  }
  if (!is_within_share) return "law 3: the taker is beyond its guarantee and its fair share";
  for (const int level : scene_.levels_apart(other, queue_)) {
    if (!shares_.has_its_fair_share(level, reclaimed[level], scene_.measure_of(unit.job)))
      return "law 3: " + scene_.queues[level].name + " falls below its fair share";
    for (const Measure part : kParts) {
      if (scene_.measure_of(unit.job) == kGpus &&
          reclaimed[level][part] <
              std::min(shares_.guarantee(level)[part], shares_.usage()[level][part]))
        return "law 3: " + scene_.queues[level].name + " loses a guaranteed model or profile";
    }
  }
  constexpr int64_t kWeek = int64_t{7} * 24 * 3600;
  const int64_t arrival = scene_.complete_since(job_);
  for (const int pod : unit.pods) {
    const int64_t lead = std::min(arrival - scene_.pods[pod].started - scene_.patience, kWeek);
    if (!is_rival_ && scene_.patience > 0 && scene_.pods[pod].stage == Stage::kRunning &&
        scene_.now - arrival < 4 * lead)
      return "law 3: the taker has not waited long enough for " + scene_.pods[pod].name;
  }
  return "";
}

// A guarantee by model or by profile holds whatever else the queue borrows.
bool Judge::borrows_nothing_for_taker(int level, const std::vector<int>& nodes) const {
  Usage without = usage_;
  for (size_t i = 0; i < nodes.size(); ++i) charge(without, scene_, taker_[i], nodes[i], -1);
  const Measure measure = scene_.measure_of(job_);
  const int64_t after = shares_.borrowed(level, usage_[level], measure);
  return after == 0 || (without[level][measure] < usage_[level][measure] &&
                        after == shares_.borrowed(level, without[level], measure));
}

std::string Judge::rights_against(const std::vector<Unit>& units, const Choice& choice) const {
  std::vector<Unit> reclaimed;
  Usage usage = shares_.usage();
  bool preempts = false;
  for (const Unit& unit : units) {
    const Ground kind = ground_against(unit);
    preempts |= kind == Ground::kOutranked;
    if (kind != Ground::kBorrowed) continue;
    for (const int pod : unit.pods) charge(usage, scene_, pod, scene_.pods[pod].node, -1);
    // A gang's spare members go as one borrower.
    if (reclaimed.empty() || reclaimed.back().job != unit.job) reclaimed.push_back({unit.job});
    std::ranges::copy(unit.pods, std::back_inserter(reclaimed.back().pods));
  }
  for (const Unit& unit : reclaimed) {
    if (std::string why = right_against(unit, usage, choice.nodes); !why.empty()) return why;
  }
  usage = shares_.usage();
  std::set<unsigned> dead_ends;
  if (!go_as_borrowers(reclaimed, 0, usage, dead_ends))
    return "law 2: in no order are the victims all borrowers";
  return preempts && !is_rival_ ? reclaimer_after(choice) : "";
}

Harm Judge::harm_now(const std::vector<Unit>& units) const {
  Harm harm;
  int64_t taken = 0;
  for (const Unit& unit : units) {
    const Scene::Job& job = scene_.jobs[unit.job];
    const Ground ground = ground_against(unit);
    for (const int pod : unit.pods) {
      const int64_t gpus = scene_.amounts_of(pod, -1)[kGpus];
      if (job.queue != queue_ && ground != Ground::kGuest) taken += gpus;
      harm.lost_work +=
          (gpus > 0 ? static_cast<double>(gpus) / kUnit : kGpusOfAPodWithout) *
          static_cast<double>(scene_.now - scene_.pods[pod].started + kRestartSeconds);
    }
    if (ground <= Ground::kOverdue) continue;

    std::vector<std::pair<int, int64_t>> standing;
    const Measure measure = scene_.measure_of(unit.job);
    for (const int level : scene_.levels_apart(job.queue, queue_)) {
      const auto covered = [&](const Amounts& use) {
        return use[measure] - shares_.borrowed(level, use, measure);
      };
      harm.cuts_guarantee |= covered(usage_[level]) < covered(shares_.usage()[level]);
      standing.insert(standing.begin(), {scene_.queues[level].priority, -shares_.surplus(level)});
    }
    if (std::tie(ground, standing) > std::tie(harm.ground, harm.standing)) {
      std::tie(harm.ground, harm.standing) = std::tie(ground, standing);
      harm.queues.clear();
    }
    if (ground == harm.ground && standing == harm.standing) harm.queues.insert(job.queue);
    const auto lower = std::ranges::count_if(scene_.pods, [&](const Scene::Pod& pod) {
      const Scene::Job& other = scene_.jobs[pod.job];
      return pod.stage == Stage::kRunning && other.queue == job.queue &&
             other.priority < job.priority;
    });
    harm.passed_over[job.queue] = std::max(harm.passed_over[job.queue], static_cast<int>(lower));
  }
  harm.is_outsized = taken > kOutsizedFactor * entitled_gpus_;
  return harm;
}

// Whether the units that are not in `gone` can go in some order, each lowering what is borrowed.
// Members without GPUs cannot lower that, and go while anything is.
bool Judge::go_as_borrowers(const std::vector<Unit>& units, unsigned gone, Usage& usage,
                            std::set<unsigned>& dead_ends) const {
  if (gone + 1 == 1U << units.size()) return true;
  if (!dead_ends.insert(gone).second) return false;
  for (size_t i = 0; i < units.size(); ++i) {
    if ((gone >> i & 1) != 0) continue;
    const Unit& unit = units[i];
    const Measure measure = scene_.measure_of(unit.job);
    Usage after = usage;
    for (const int pod : unit.pods) charge(after, scene_, pod, scene_.pods[pod].node, -1);
    const bool borrows =
        std::ranges::all_of(scene_.levels_apart(scene_.jobs[unit.job].queue, queue_), [&](int at) {
          const int64_t before = shares_.borrowed(at, usage[at], measure);
          return shares_.borrowed(at, after[at], measure) < before ||
                 (before > 0 && after[at][measure] == usage[at][measure]);
        });
    if (borrows && go_as_borrowers(units, gone | 1U << i, after, dead_ends)) return true;
  }
  return false;
}

std::string Judge::reclaimer_after(const Choice& choice) const {
  Scene after = scene_;
  // The victims are made anew, and so stay in their queues' demand.
  std::set<int> hit;
  for (const int pod : choice.victims) {
    if (scene_.spends_budget(pod)) --after.budgets[after.pods[pod].budgets[0]].allowed;
    after.pods[pod].stage = Stage::kWaiting;
    hit.insert(after.pods[pod].job);
  }
  for (size_t i = 0; i < taker_.size(); ++i) {
    Scene::Pod& pod = after.pods[taker_[i]];
    pod.stage = Stage::kRunning;
    pod.node = choice.nodes[i];
    pod.started = after.now;
  }
  for (int job = 0; job < std::ssize(after.jobs); ++job) {
    std::vector<int> next = after.next_pods(job);
    if (next.empty() || after.jobs[job].queue == queue_ || hit.contains(job)) continue;
    Judge rival(after, std::move(next));
    rival.is_rival_ = true;
    for (const Choice& theirs : rival.legal_choices()) {
      for (const Unit& unit : rival.units_of(theirs.victims)) {
        if (rival.ground_against(unit) == Ground::kBorrowed &&
            std::ranges::find_first_of(unit.pods, taker_) != unit.pods.end())
          return "law 10: " + after.jobs[job].name + " could then reclaim from the taker";
      }
    }
  }
  return "";
}

std::string Judge::objection_to(const Choice& choice) {
  std::string why = protection_against(choice.victims);
  if (!why.empty()) return why;
  if (!shares_.leaves_guarantees_whole(taker_, choice.nodes))
    return "law 6: a protected taker would borrow";
  const std::vector<int> least = scene_.next_pods(job_);
  if (least.empty() || taker_.size() < least.size() ||
      (scene_.pods[least[0]].is_leader && taker_[0] != least[0]))
    return "law 7: the room is for less than the taker's minimum";

  const std::vector<Unit> units = units_of(choice.victims);
  set_gone(choice.victims, true);
  why = needless_among(units);
  std::vector<int> placed;
  for (const int node : choice.nodes) {
    const int pod = taker_[placed.size()];
    if (!has_room(pod, node, placed)) why = "law 1: " + scene_.pods[pod].name + " does not fit";
    move(pod, node, 1);
    placed.push_back(node);
  }
  if (why.empty()) why = rights_against(units, choice);
  set_placed(placed, false);
  set_gone(choice.victims, false);
  return why;
}

Harm Judge::harm_of(const Choice& choice) {
  set_gone(choice.victims, true);
  set_placed(choice.nodes, true);
  Harm harm = harm_now(units_of(choice.victims));
  set_placed(choice.nodes, false);
  set_gone(choice.victims, false);
  return harm;
}

// Each set of the job's pods that could be among the victims.
std::vector<std::vector<int>> Judge::ways_to_take_from(int job) const {
  const std::vector<int> running = scene_.pods_of(job, Stage::kRunning);
  for (const int level : scene_.levels_apart(scene_.jobs[job].queue, queue_)) {
    if (ground_against({job, running}) == Ground::kBorrowed &&
        shares_.borrowed(level, usage_[level], scene_.measure_of(job)) == 0)
      return {};
  }
  std::vector<std::vector<int>> ways;
  for (unsigned set = 1; set < 1U << running.size(); ++set) {
    std::vector<int> pods;
    for (size_t i = 0; i < running.size(); ++i) {
      if ((set >> i & 1) != 0) pods.push_back(running[i]);
    }
    if (protection_against(pods).empty()) ways.push_back(std::move(pods));
  }
  return ways;
}

void Judge::try_victims(const std::vector<std::vector<std::vector<int>>>& ways, size_t from,
                        std::vector<int>& victims, std::vector<Choice>& found) {
  // Once the taker fits, any further victim would be needless.
  if (fits()) {
    const std::vector<Unit> units = units_of(victims);
    if (!budget_against(victims).empty() || !needless_among(units).empty()) return;
    std::vector<int> chosen;
    find_placement(chosen, [&](const std::vector<int>& nodes) {
      Choice choice{victims, nodes, harm_now(units)};
      if (!rights_against(units, choice).empty()) return false;
      found.push_back(std::move(choice));
      return true;
    });
    return;
  }
  for (size_t job = from; job < ways.size(); ++job) {
    for (const std::vector<int>& pods : ways[job]) {
      victims.insert(victims.end(), pods.begin(), pods.end());
      set_gone(pods, true);
      try_victims(ways, job + 1, victims, found);
      set_gone(pods, false);
      victims.resize(victims.size() - pods.size());
    }
  }
}

std::vector<Choice> Judge::legal_choices() {
  if (fits()) return {};
  std::vector<std::vector<std::vector<int>>> ways;
  std::set<int> reachable;
  for (int job = 0; job < std::ssize(scene_.jobs); ++job) {
    ways.push_back(ways_to_take_from(job));
    for (const std::vector<int>& pods : ways.back()) reachable.insert(pods.begin(), pods.end());
  }
  const std::vector<int> all(reachable.begin(), reachable.end());
  set_gone(all, true);
  const bool could_fit = fits();
  set_gone(all, false);
  std::vector<Choice> found;
  std::vector<int> victims;
  if (could_fit) try_victims(ways, 0, victims, found);
  return found;
}

std::optional<Choice> Judge::better_than(const Harm& harm) {
  for (Choice& other : legal_choices()) {
    if (other.harm.is_less_than(harm)) return std::move(other);
  }
  return std::nullopt;
}

}  // namespace platoon::test
