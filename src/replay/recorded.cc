#include "replay/recorded.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <set>

#include "model/workload.h"
#include "plugins/gang/catalog.h"
#include "replay/ledger.h"

namespace platoon {
namespace {

// What the recording shows of one pod.
struct PodLife {
  Pod pod;  // As it last was before it was bound.
  Time arrives;
  std::optional<Time> bound;
  std::optional<Time> ended;
  std::string node;
  bool was_running = false;
};

// The pods of one gang, from its first until all are gone; or a lone pod.
struct RecordedJob {
  std::string name;
  std::optional<Membership> membership;
  std::vector<const PodLife*> lives;
  int alive = 0;
};

// Sorts a recording's events into jobs and all the rest.
class RecordingSorter {
 public:
  explicit RecordingSorter(Scenario& scenario) : scenario_(scenario) {}

  void take(Event event, Time time, bool is_snapshot) {
    if (auto* pod = std::get_if<Pod>(&event)) {
      if (is_job(*pod)) return follow(std::move(*pod), time, is_snapshot);
      if (pod->node_name.empty()) return;
    } else if (const auto* deleted = std::get_if<PodDeleted>(&event)) {
      if (const auto known = known_.find(deleted->uid); known != known_.end())
        return end(known->second, time);
    } else if (const auto* change = std::get_if<ObjectChange>(&event)) {
      if (change->is<DeviceClaim>()) return take_claim(*change, time, is_snapshot);
      // A gang may run later than it did, and then still needs these.
      if ((change->is<PodGroup>() || change->is<Workload>() || change->is<DeviceClaimTemplate>()) &&
          !change->object)
        return;
      if (change->is<Workload>()) event = without_later_progress(*change, is_snapshot);
      catalog_.observe(*change);
      if (const auto group = change->as<PodGroup>()) groups_[change->key] = group;
    }
    scenario_.changes.push_back({time, std::move(event)});
  }

  // Returns the lives in the order of the members.
  std::vector<const PodLife*> add_jobs() {
    std::vector<const PodLife*> order;
    for (const RecordedJob& job : jobs_) {
      add_job(job);
      order.insert(order.end(), job.lives.begin(), job.lives.end());
    }
    return order;
  }

 private:
  struct Known {
    PodLife* life;
    size_t job;
  };

  // From the snapshot on, a Job's pods end when the replay says so.
  ObjectChange without_later_progress(const ObjectChange& change, bool is_snapshot) {
    Workload workload = *change.as<Workload>();
    if (is_snapshot) finished_[change.key] = {workload.created, workload.finished};
    const auto before = finished_.find(change.key);
    const bool is_same = before != finished_.end() && before->second.first == workload.created;
    workload.finished = is_same ? before->second.second : 0;
    return ObjectChange::of(change.key, std::move(workload));
  }

  // A claim comes when it did. From the snapshot on, the replay allocates and frees it.
  void take_claim(const ObjectChange& change, Time time, bool is_snapshot) {
    if (!change.object) return;
    DeviceClaim claim = *change.as<DeviceClaim>();
    if (!claims_.insert(change.key + ' ' + claim.uid).second) return;
    if (!is_snapshot) {
      claim.allocation.reset();
      claim.consumers.clear();
    }
    claim.is_attaching = claim.terminating = false;
    scenario_.changes.push_back({time, ObjectChange::of(change.key, std::move(claim))});
  }

  bool is_job(const Pod& pod) const {
    return known_.contains(pod.uid) || (!pod.belongs_to_node() && pod.phase == PodPhase::kActive);
  }

  size_t job_for(const Pod& pod) {
    const std::optional<Membership> membership = catalog_.membership_of(pod);
    if (membership) {
      const auto [open, is_new] = open_.try_emplace(pod.ns + '/' + membership->id);
      if (!is_new && jobs_[open->second].alive > 0) return open->second;
      open->second = jobs_.size();
    }
    jobs_.push_back({membership ? pod.ns + '/' + membership->name : pod.key(), membership});
    return jobs_.size() - 1;
  }

  void follow(Pod pod, Time time, bool is_snapshot) {
    const auto [entry, is_new] = known_.try_emplace(pod.uid);
    if (is_new) {
      entry->second = {&lives_.emplace_back(PodLife{pod, time}), job_for(pod)};
      entry->second.life->was_running = is_snapshot && !pod.node_name.empty();
      jobs_[entry->second.job].lives.push_back(entry->second.life);
      ++jobs_[entry->second.job].alive;
    }
    PodLife& life = *entry->second.life;
    if (life.ended) return;
    const bool is_over = pod.phase != PodPhase::kActive;
    if (!life.bound && !pod.node_name.empty()) {
      life.bound = time;
      life.node = pod.node_name;
    }
    if (life.bound == time || !life.bound) {
      // Time behind a gate is no scheduler's doing.
      if (!life.pod.gates.empty() && pod.gates.empty()) life.arrives = time;
      life.pod.gates = pod.gates;
      if (!life.bound && !is_over && !pod.terminating) life.pod = std::move(pod);
    }
    if (is_over) end(entry->second, time);
  }

  void end(const Known& known, Time time) {
    if (known.life->ended) return;
    known.life->ended = time;
    --jobs_[known.job].alive;
  }

  const PodGroup* object_of(const RecordedJob& job) const {
    const auto found = job.membership ? groups_.find(job.membership->pod_group) : groups_.end();
    return found == groups_.end() ? nullptr : found->second.get();
  }

  int minimum_of(const RecordedJob& job) const {
    if (!job.membership) return 1;
    std::vector<const Pod*> pods;
    pods.reserve(job.lives.size());
    for (const PodLife* life : job.lives) pods.push_back(&life->pod);
    const int minimum = catalog_.minimum_of(pods);
    // With no member waiting, the missing ones may have finished before the recording began.
    const bool is_settled = std::ranges::all_of(job.lives, &PodLife::was_running);
    return is_settled ? std::min(minimum, static_cast<int>(pods.size())) : minimum;
  }

  void add_job(const RecordedJob& recorded) {
    ScenarioJob job{recorded.name,
                    catalog_.adopted(recorded.lives[0]->pod).queue,
                    Time::max(),
                    static_cast<int>(scenario_.members.size()),
                    static_cast<int>(recorded.lives.size()),
                    minimum_of(recorded)};
    const PodGroup* object = object_of(recorded);
    if (object != nullptr && !object->queue.empty()) job.queue = object->queue;
    job.was_running = std::ranges::count_if(recorded.lives, &PodLife::was_running) >= job.minimum;
    for (const PodLife* life : recorded.lives) {
      Pod pod = life->pod;
      pod.node_name.clear();
      pod.nominated_node.clear();
      pod.started_with = 0;
      // A replay has no kubelets: a pod works from its bind on.
      pod.health = PodHealth::kReady;
      JobMember member{.job = static_cast<int>(scenario_.jobs.size()),
                       .gpus = gpus_in(pod.demand.requests, scenario_.gpu_resources),
                       .arrives = life->arrives,
                       .first_node = life->was_running ? life->node : ""};
      if (life->was_running && job.was_running && pod.started > Time())
        member.head_start = std::max(scenario_.begin - pod.started, Duration::zero());
      member.pod = std::make_shared<const Pod>(std::move(pod));
      job.submit = std::min(job.submit, member.arrives);
      job.gpus += member.gpus;
      scenario_.members.push_back(std::move(member));
    }
    scenario_.jobs.push_back(std::move(job));
  }

  Scenario& scenario_;
  std::deque<PodLife> lives_;
  std::vector<RecordedJob> jobs_;
  absl::flat_hash_map<std::string, Known> known_;  // By uid.
  absl::flat_hash_map<std::string, size_t> open_;  // The latest job of each gang.
  absl::flat_hash_map<std::string, std::shared_ptr<const PodGroup>> groups_;
  std::set<std::string> claims_;
  GangCatalog catalog_;
  // Of each workload in the snapshot: when it was made, and how many of its pods had finished.
  absl::flat_hash_map<std::string, std::pair<Time, int>> finished_;
};

// Also tells each member how long it works: only from when enough of its gang were bound.
History play_as_recorded(Scenario& scenario, const std::vector<const PodLife*>& lives) {
  enum class Step { kArrive, kBind, kEnd };
  std::vector<std::tuple<Time, Step, int>> steps;
  for (int member = 0; member < std::ssize(lives); ++member) {
    const PodLife& life = *lives[member];
    steps.emplace_back(life.arrives, Step::kArrive, member);
    if (life.bound) steps.emplace_back(*life.bound, Step::kBind, member);
    if (life.ended) steps.emplace_back(*life.ended, Step::kEnd, member);
  }
  std::ranges::sort(steps);
  Ledger ledger(scenario);
  for (const TimedEvent& change : scenario.changes) ledger.observe(change.event, change.time);
  for (const auto& [time, step, member] : steps) {
    if (step == Step::kArrive) ledger.arrive(member, time);
    if (step == Step::kBind) ledger.bind(member, lives[member]->node, time);
    if (step != Step::kEnd) continue;
    JobMember& own = scenario.members[member];
    if (ledger.state(member) == Ledger::State::kWorking) {
      own.duration = time - ledger.since(member) + own.head_start;
    } else {
      own.withdrawn = time;
    }
    ledger.leave(member, time);
  }
  History history = std::move(ledger).close(scenario.end);
  history.config = "recorded";
  history.is_recorded = true;
  return history;
}

}  // namespace

RecordedScenario scenario_of(Recording recording, std::vector<std::string> gpu_resources,
                             std::string rack_label) {
  const Time begin = recording.start.now;
  Scenario scenario{.nodes = std::move(recording.start.nodes),
                    .epoch = begin,
                    .begin = begin,
                    .stops_at_end = true,
                    .gpu_resources = std::move(gpu_resources),
                    .rack_label = std::move(rack_label)};
  RecordingSorter sorter(scenario);
  for (ObjectChange& object : recording.start.objects) sorter.take(std::move(object), begin, true);
  for (Pod& pod : recording.start.pods) sorter.take(std::move(pod), begin, true);
  Time time = begin;
  for (TimedEvent& event : recording.events) {
    time = std::max(time, event.time);
    sorter.take(std::move(event.event), time, false);
  }
  scenario.end = std::max(time, recording.end);
  History baseline = play_as_recorded(scenario, sorter.add_jobs());
  return {std::move(scenario), std::move(baseline)};
}

}  // namespace platoon
