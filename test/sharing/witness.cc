#include "sharing/witness.h"

#include <algorithm>

namespace platoon::test {
namespace {

using Stage = Scene::Stage;

// By so much a job that has evicted for a node may run into its window.
constexpr int64_t kNomineeSlackSeconds = 300;

// Takes the ruling's pods off their nodes, and notes those in its choice.
void unseat(Ruling& ruling) {
  for (const int index : ruling.pods) {
    Scene::Pod& pod = ruling.view.scene.pods[index];
    ruling.choice.nodes.push_back(std::exchange(pod.node, -1));
    pod.stage = Stage::kWaiting;
  }
}

// `scene` is with the pods on their nodes.
std::string limit_against(const Scene& scene, const std::vector<int>& pods) {
  Usage usage(scene.queues.size());
  for (int pod = 0; pod < std::ssize(scene.pods); ++pod) {
    if (scene.pods[pod].node >= 0) charge(usage, scene, pod, scene.pods[pod].node);
  }
  for (const int pod : pods) {
    const Amounts amounts = scene.amounts_of(pod, scene.pods[pod].node);
    for (const int level : scene.levels(scene.jobs[scene.pods[pod].job].queue)) {
      for (int measure = 0; measure < kMeasures; ++measure) {
        const std::optional<int64_t> limit = scene.queues[level].limit[measure];
        if (limit && amounts[measure] > 0 && usage[level][measure] > *limit)
          return "limit: it takes " + scene.queues[level].name + " over its limit";
      }
    }
  }
  return "";
}

std::string objection_to_start(const Ruling& ruling) {
  const Scene& scene = ruling.view.scene;
  if (!scene.is_admitted(ruling.job)) return "law 9: its namespace may not use its queue";
  for (const int node : ruling.choice.nodes) {
    if (!scene.may_use(ruling.job, node)) return "pool: it starts outside its pool";
    if (scene.nodes[node].is_cordoned) return "health: it starts on a closed node";
    if (scene.runs_into_window(ruling.job, node, scene.now - kNomineeSlackSeconds))
      return "maintenance: it starts where it cannot end in time";
  }
  if (!ruling.is_in_full) return "";
  for (const int pod : scene.pods_of(ruling.job, Stage::kWaiting)) {
    if (scene.pods[pod].is_leader && std::ranges::count(ruling.pods, pod) == 0)
      return "law 7: it starts without its leader";
  }
  return Shares(scene).leaves_guarantees_whole(ruling.pods, ruling.choice.nodes)
             ? ""
             : "law 6: a protected job borrows";
}

}  // namespace

std::string Ruling::describe() const {
  const Scene& scene = view.scene;
  std::string text = scene.names_of(pods) + (choice.victims.empty() ? " start on" : " take");
  for (const int node : choice.nodes) text += ' ' + scene.nodes[node].name;
  return choice.victims.empty() ? text : text + " from " + choice.describe(scene);
}

Witness::Witness(const Scene& script, SchedulerOptions& options) : script_(script), known_(script) {
  auto spy = std::make_unique<Spy>();
  spy_ = spy.get();
  options.profiles[0].add(std::move(spy));
}

void Witness::observe(const Event& event) {
  note_spared();
  known_.observe(event);
  has_news_ = true;
  std::string ending;
  if (const auto* gone = std::get_if<PodDeleted>(&event)) ending = gone->uid;
  const auto* pod = std::get_if<Pod>(&event);
  if (pod != nullptr && (pod->terminating || pod->phase != PodPhase::kActive)) ending = pod->uid;
  if (const auto victim = evicting_.extract(ending)) {
    const Displacement& lost = victim.mapped();
    displaced_.insert(lost.job);
    if (lost.replaced_by) requeued_[lost.job] = lost;
  }
}

void Witness::note_refusal(const Bind& bind) {
  const std::optional<int> job = known_.job_of(bind.pod.uid);
  if (job && ++refusals_[bind.pod.uid] >= 3)
    refusing_[*job].push_back(index_of(script_.nodes, bind.node));
}

bool Witness::note_spared() {
  const std::vector<std::string> uids = spy_->take_spared();
  for (const std::string& uid : uids) {
    known_.note_reprieve(uid);
    evicting_.erase(uid);
  }
  return !uids.empty();
}

View Witness::view_of(const std::vector<Spy::Occupant>& occupants) const {
  View view = known_.with(occupants);
  for (const auto& [job, lost] : requeued_) {
    view.scene.jobs[job].replaced_by = lost.replaced_by;
    view.scene.jobs[job].requeued_at = lost.at;
  }
  for (const int job : displaced_) view.scene.jobs[job].spares_overdue = true;
  for (const auto& [job, since] : first_reserved_) view.scene.jobs[job].reserved_since = since;
  return view;
}

void Witness::note_holds() {
  promises_.clear();
  for (const Spy::Occupant& seat : spy_->take_holds()) {
    const std::optional<int> job = known_.job_of(seat.uid);
    if (!job) continue;
    if (seat.kind == Spy::Occupant::Kind::kPromised) {
      promises_.emplace(*job, index_of(script_.nodes, seat.node));
    } else if (first_reserved_.try_emplace(*job, script_.now).second) {
      has_news_ = true;
    }
  }
}

std::vector<Ruling> Witness::judge(const std::vector<Eviction>& evictions) {
  std::vector<Ruling> rulings;
  std::vector<const Eviction*> open;
  for (const Eviction& eviction : evictions) {
    if (has_taker(eviction.cause)) open.push_back(&eviction);
  }
  note_holds();
  has_spared_ = note_spared();
  for (const Spy::Moment& moment : spy_->take_moments()) {
    has_news_ = true;
    if (!moment.starters.empty()) rulings.push_back(judge_start(moment));
    const auto eviction = std::ranges::find_if(open, [&](const Eviction* one) {
      return std::ranges::any_of(
          one->victims, [&](const Victim& victim) { return victim.pod.uid == moment.victim; });
    });
    if (eviction == open.end()) continue;
    rulings.push_back(judge_eviction(moment, **eviction));
    open.erase(eviction);
  }
  if (!open.empty())
    rulings.push_back({.view = last_view_, .objection = "law 1: no victim frees room"});
  std::vector<Spy::Occupant> occupants = spy_->occupants();
  last_view_.scene.now = script_.now;
  // Windows open and end without an event.
  has_news_ |= std::ranges::any_of(
      last_view_.scene.nodes, [](const Scene::Node& node) { return node.closes_at.has_value(); });
  if (!std::exchange(has_news_, false) && occupants == occupants_) return rulings;
  occupants_ = std::move(occupants);
  for (const Spy::Occupant& occupant : occupants_) {
    if (occupant.kind == Spy::Occupant::Kind::kRunning) known_.note_reprieve(occupant.uid);
  }
  last_view_ = view_of(occupants_);
  patience_.observe(last_view_.scene);
  return rulings;
}

std::string Witness::what_is_owed(const Scene& scene, int job) const {
  const std::vector<int> next = scene.next_pods(job);
  if (next.empty()) return "";
  Judge judge(scene, next);
  if (judge.fits()) return "idle: " + scene.names_of(next) + " fit and wait";
  for (const Choice& choice : judge.legal_choices()) {
    if (!choice.harm.is_outsized || patience_.has_run_out(scene, job))
      return "missed: " + scene.names_of(next) + " could evict " + choice.describe(scene);
  }
  return "";
}

Ruling Witness::judge_start(const Spy::Moment& moment) {
  Ruling ruling{.view = view_of(moment.occupants)};
  const Scene& scene = ruling.view.scene;
  for (const std::string& uid : moment.starters) {
    ruling.pods.push_back(ruling.view.pods.at(uid));
    known_.note_start(uid, scene.pods[ruling.pods.back()].node);
  }
  ruling.job = scene.pods[ruling.pods[0]].job;
  ruling.is_in_full = ruling.view.is_exact;
  if (ruling.is_in_full) ruling.objection = limit_against(scene, ruling.pods);
  unseat(ruling);
  if (ruling.objection.empty()) ruling.objection = objection_to_start(ruling);
  return ruling;
}

Ruling Witness::judge_eviction(const Spy::Moment& moment, const Eviction& eviction) {
  for (const Victim& victim : eviction.victims) known_.note_reprieve(victim.pod.uid);
  Ruling ruling{.view = view_of(moment.occupants)};
  Scene& scene = ruling.view.scene;
  ruling.job =
      index_of(scene.jobs, eviction.beneficiary.substr(eviction.beneficiary.find('/') + 1));
  for (const Victim& victim : eviction.victims) {
    ruling.choice.victims.push_back(ruling.view.pods.at(victim.pod.uid));
    scene.pods[ruling.choice.victims.back()].stage = Stage::kRunning;
    known_.note_eviction(victim.pod.uid);
  }
  ruling.pods = scene.pods_of(ruling.job, Stage::kPromised);
  if (ruling.pods.empty()) {
    ruling.objection = "law 1: no room is kept for the taker";
    return ruling;
  }
  unseat(ruling);

  // Devices that are left from an earlier try tie a pod to its node, which a scene cannot say.
  for (const auto& [uid, pod] : ruling.view.pods) {
    if (known_.has_devices(uid) && std::ranges::count(ruling.pods, pod) > 0)
      ruling.view.is_exact = false;
  }
  // A job may keep off the nodes that refuse it, and may try them again.
  std::vector<int>& avoided = scene.jobs[ruling.job].avoided;
  for (const int node : refusing_[ruling.job]) {
    if (std::ranges::count(ruling.choice.nodes, node) == 0) avoided.push_back(node);
  }
  if (!avoided.empty() && !Judge(scene, ruling.pods).objection_to(ruling.choice).empty())
    avoided.clear();
  Judge judge(scene, ruling.pods);
  // Another job's reservation may or may not have given way to the taker.
  ruling.is_in_full =
      ruling.view.is_exact && ruling.view.reserved.empty() && ruling.view.standbys.empty();
  ruling.objection = ruling.is_in_full ? judge.objection_to(ruling.choice)
                                       : judge.protection_against(ruling.choice.victims);
  ruling.choice.harm = judge.harm_of(ruling.choice);
  if (ruling.is_in_full && ruling.objection.empty() && ruling.choice.harm.is_outsized &&
      !patience_.has_run_out(scene, ruling.job))
    ruling.objection = "law 5: an outsized plan did not wait";
  const bool spares_overdue = scene.jobs[ruling.job].spares_overdue;
  const auto is_overdue = [&](int pod) { return !spares_overdue && scene.is_overdue({pod}); };
  const bool displaces = spares_overdue || std::ranges::any_of(ruling.choice.victims, is_overdue);
  for (const Victim& victim : displaces ? eviction.victims : std::vector<Victim>()) {
    const int job = scene.pods[ruling.view.pods.at(victim.pod.uid)].job;
    const bool is_requeued = std::ranges::any_of(ruling.choice.victims, [&](int pod) {
      return scene.pods[pod].job == job && is_overdue(pod);
    });
    evicting_[victim.pod.uid] = {job, is_requeued ? std::optional(ruling.job) : std::nullopt,
                                 scene.now};
  }
  return ruling;
}

}  // namespace platoon::test
