#include "sharing/trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sharing/scene_objects.h"
#include "sim/virtual_cluster.h"

namespace platoon::test {
namespace {

using Stage = Scene::Stage;

constexpr int kMostRounds = 80;
constexpr int kMostCycles = 30;
constexpr int64_t kGraceSeconds = 30;
constexpr const char* kDriver = "gpu.nvidia.com";

class Trial {
 public:
  Trial(Scene scene, bool restarts_early, const Thresholds& thresholds)
      : scene_(std::move(scene)),
        restarts_early_(restarts_early),
        thresholds_(thresholds),
        cluster_(watched_options(),
                 {.start = time_at(scene_.now),
                  .grace_period = std::chrono::seconds(2 * kGraceSeconds),
                  .has_node_agents = false,
                  .stores_pods = true,
                  .on_change = [this](const Event& event) { witness_->observe(event); }}),
        granted_(scene_.nodes.size()) {
    cluster_.apply(ObjectChange::of("gpu", DeviceClass()));
    for (const Scene::Node& node : scene_.nodes) add_node(node);
    for (int pod = 0; pod < std::ssize(scene_.pods); ++pod) add_pod(pod);
    publish_budgets();
  }

  TrialResult run() {
    result_.story = scene_.describe() + Shares(scene_).describe();
    result_.has_legal_plan = has_legal_plan();
    int64_t quiet_since = scene_.now;
    for (int round = 0; result_.fault.empty(); ++round) {
      if (round == kMostRounds) fail("law 10: it does not settle");
      const bool has_acted = !play_round().empty();
      if (has_acted || !victims().empty()) {
        replace_victims();
        quiet_since = scene_.now;
        continue;
      }
      check_nothing_is_owed();
      if (scene_.now - quiet_since > scene_.patience) break;
      pass(scene_.now == quiet_since ? 1700 : 2000);
    }
    check_restart();
    return std::move(result_);
  }

 private:
  SchedulerOptions watched_options() {
    SchedulerOptions options = options_for(scene_, 0);
    options.thresholds = thresholds_;
    witness_.emplace(scene_, options);
    return options;
  }

  void add_node(const Scene::Node& node) {
    cluster_.apply(node_object(node));
    if (!node.has_claims) return;
    DeviceSlice slice{.driver = kDriver, .pool = node.name, .node = node.name};
    for (int i = 0; i < node.size.gpus; ++i)
      slice.devices.push_back({.name = std::to_string(i), .node = node.name});
    cluster_.apply(ObjectChange::of(node.name, std::move(slice)));
  }

  void add_pod(int index) {
    const Scene::Pod& member = scene_.pods[index];
    Pod pod = pod_object(scene_, index);
    pod.uid += '.' + std::to_string(member.created);
    if (scene_.jobs[member.job].uses_claims && member.size.gpus > 0) {
      pod.device_claims = {{"gpus", pod.uid, "template"}};
      DeviceClaim claim{.uid = pod.uid, .controller_uid = pod.uid};
      claim.wish.requests = {{{.name = "gpus", .device_class = "gpu", .count = member.size.gpus}}};
      if (member.stage == Stage::kRunning) {
        claim.consumers = {{pod.name, pod.uid}};
        claim.allocation.emplace();
        for (int i = 0; i < member.size.gpus; ++i) {
          claim.allocation->grants.push_back(
              {"gpus", kDriver, pod.node_name, std::to_string(granted_[member.node]++)});
        }
      }
      cluster_.server().put_claim(pod.ns + '/' + pod.uid, std::move(claim));
    }
    cluster_.apply(std::move(pod));
  }

  void publish_budgets() {
    for (int i = 0; i < std::ssize(scene_.budgets); ++i) cluster_.apply(budget_object(scene_, i));
  }

  void tell(const std::string& line) {
    if (result_.fault.empty()) result_.story += fmt::format("at {}: {}\n", scene_.now, line);
  }

  void fail(const std::string& fault) { fail(fault, witness_->last_view().scene); }

  void fail(const std::string& fault, const Scene& scene) {
    if (!result_.fault.empty()) return;
    if (const std::string now = scene.describe(); !result_.story.starts_with(now))
      tell("the scene is\n" + now + Shares(scene).describe());
    for (const Wait& wait : cluster_.scheduler().waiting())
      tell(wait.pod.name + " is told: " + wait.status.message);
    result_.fault = fault;
  }

  void pass(int64_t seconds) {
    scene_.now += seconds;
    cluster_.advance_to(time_at(scene_.now));
  }

  void restart() {
    tell("the engine restarts");
    cluster_.restart_scheduler(watched_options());
    for (const Event& event : cluster_.server().list()) witness_->observe(event);
  }

  bool has_legal_plan() const {
    bool has_plan = false;
    for (int job = 0; job < std::ssize(scene_.jobs); ++job) {
      if (scene_.next_pods(job).empty()) continue;
      Judge judge(scene_, scene_.next_pods(job));
      if (judge.fits()) return false;
      has_plan = has_plan || !judge.legal_choices().empty();
    }
    return has_plan;
  }

  // Cycles until the engine has no more to do at this time, and returns what it did.
  std::vector<Ruling> play_round() {
    std::vector<Ruling> rulings;
    for (int cycle = 0; result_.fault.empty() && (cycle == 0 || !cluster_.is_settled()); ++cycle) {
      if (cycle == kMostCycles) fail("law 10: it cycles without end");
      const Plan plan = cluster_.decide();
      for (Ruling& ruling : witness_->judge(plan.evictions)) {
        follow(ruling);
        rulings.push_back(std::move(ruling));
      }
      cluster_.carry_out(plan);
    }
    return rulings;
  }

  void follow(const Ruling& ruling) {
    const Scene& seen = ruling.view.scene;
    tell(ruling.describe());
    if (!ruling.objection.empty()) fail(ruling.objection, seen);
    if (!ruling.is_in_full) fail("test: the scene is not exact", seen);
    // A job may take the room that one of a lower priority in its queue has cleared.
    std::erase_if(owed_, [&](const std::string& name) {
      const int job = scene_.pods[index_of(scene_.pods, name)].job;
      const Scene::Job& taker = seen.jobs[ruling.job];
      return taker.queue == seen.jobs[job].queue && taker.priority > seen.jobs[job].priority &&
             taker.replaced_by != job;
    });
    if (ruling.choice.victims.empty()) {
      for (const int pod : ruling.pods) settle_debt(seen.pods[pod]);
    }
    if (ruling.choice.victims.empty() || !result_.fault.empty()) return;

    for (const int pod : ruling.pods) owed_.insert(seen.pods[pod].name);
    for (const int pod : ruling.choice.victims) {
      if (seen.spends_budget(pod)) --scene_.budgets[seen.pods[pod].budgets[0]].allowed;
    }
    result_.evictions.push_back(ruling);
    if (const auto other = Judge(seen, ruling.pods).better_than(ruling.choice.harm)) {
      tell("less harmful is " + other->describe(seen));
      ++result_.too_harmful;
    }
  }

  // Like members of a gang may take each other's seats.
  void settle_debt(const Scene::Pod& starter) {
    if (owed_.erase(starter.name) > 0) return;
    const auto like = std::ranges::find_if(owed_, [&](const std::string& name) {
      const Scene::Pod& pod = scene_.pods[index_of(scene_.pods, name)];
      return pod.job == starter.job && pod.size == starter.size;
    });
    if (like != owed_.end()) owed_.erase(like);
  }

  std::vector<Pod> victims() const {
    std::vector<Pod> found;
    for (const auto& [uid, pod] : cluster_.server().pods()) {
      if (pod.terminating) found.push_back(pod);
    }
    return found;
  }

  // The victims go, and their controllers make them anew.
  void replace_victims() {
    publish_budgets();
    pass(1);
    if (std::exchange(restarts_early_, false)) restart();
    play_round();
    publish_budgets();
    pass(kGraceSeconds);
    for (const Pod& victim : victims()) {
      tell(victim.name + " is made anew");
      cluster_.apply(PodDeleted{victim.uid});
      const int index = index_of(scene_.pods, victim.name);
      Scene::Pod& pod = scene_.pods[index];
      pod.stage = Stage::kWaiting;
      pod.created = scene_.now;
      add_pod(index);
    }
  }

  void check_nothing_is_owed() {
    if (!owed_.empty()) fail("law 1: " + *owed_.begin() + " has evicted and does not start");
    const Scene scene = witness_->last_view().scene;
    for (int job = 0; job < std::ssize(scene.jobs) && result_.fault.empty(); ++job) {
      if (const std::string owed = witness_->what_is_owed(scene, job); !owed.empty()) fail(owed);
    }
  }

  // No object says that a job was once evicted as overdue, so a new engine gives it its rights
  // back.
  void check_restart() {
    const Scene before = witness_->last_view().scene;
    restart();
    const std::vector<Ruling> rulings = play_round();
    if (!rulings.empty() && !before.jobs[rulings[0].job].spares_overdue)
      fail("law 10: a restarted engine finds more to do");
  }

  // As at the start, but for the time, the budgets, and the pods that were made anew.
  Scene scene_;
  bool restarts_early_;
  Thresholds thresholds_;
  std::optional<Witness> witness_;
  VirtualCluster cluster_;
  std::vector<int> granted_;    // By node, the devices of the pods that run at the start.
  std::set<std::string> owed_;  // Pods that have evicted and not started.
  TrialResult result_;
};

}  // namespace

TrialResult run_trial(Scene scene, bool restarts_early, const Thresholds& thresholds) {
  return Trial(std::move(scene), restarts_early, thresholds).run();
}

}  // namespace platoon::test
