#include "faults/trouble.h"

#include <absl/hash/hash.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "faults/eviction_watch.h"
#include "faults/failing_hardware.h"
#include "faults/faulty_link.h"
#include "faults/reservation_watch.h"
#include "faults/script.h"
#include "live/coordinator.h"
#include "sharing/scene_objects.h"
#include "support/steps.h"

namespace platoon::test {
namespace {

using std::chrono::seconds;

constexpr int kReserveAfter = 100;
constexpr int kRoundsToCatchUp = 3;
constexpr Duration kReservationLapse = seconds(900);

// What a write decides, in words.
std::string decision_of(const Write& write) {
  if (const auto* bind = std::get_if<Bind>(&write)) return bind->pod.uid + bind->node;
  if (const auto* eviction = std::get_if<EvictionWrite>(&write))
    return eviction->victim.pod.uid + eviction->message;
  if (const auto* wait = std::get_if<ConditionWrite>(&write))
    return wait->pod.uid + ' ' + wait->status.message + wait->nominated_node;
  if (const auto* event = std::get_if<EventWrite>(&write)) return event->note;
  if (const auto* claim = std::get_if<Preparation>(&write))
    return std::get<ClaimWrite>(*claim).key();
  return "";
}

class Trouble {
 public:
  Trouble(int seed, bool hardware_fails)
      : dice_(seed),
        script_(random_script(dice_)),
        reserves_(dice_.chance(50)),
        idle_budget_(dice_.pick({0.015, 0.00002})),
        cluster_(seed % 3 == 2) {
    if (hardware_fails) hardware_.emplace(dice_, cluster_);
    for (int i = dice_.roll(2, 5); i > 0; --i) add_node();
    for (int i = 0; i < std::ssize(script_.budgets); ++i)
      cluster_.add_budget(budget_object(script_, i));
    restart();
  }

  // These return what went wrong, if anything.
  std::string stir() {
    for (int i = 0; i < 150; ++i) {
      disturb();
      // After a week, jobs seem endless and those that wait have further rights.
      const Duration pause = dice_.roll(0, 499) == 0 ? Duration(std::chrono::days(8))
                                                     : seconds(dice_.pick({0, 1, 1, 3, 40}));
      if (std::string wrong = step(true, pause); !wrong.empty()) return wrong;
    }
    return "";
  }

  std::string settle() {
    // Quiet for longer than a repair and the pause after a rollback take.
    for (int quiet = 0, round = 0; quiet < 45; ++round) {
      if (round == 2000) return with_scene("law 10: it never settles");
      if (round == kRoundsToCatchUp) evictions_->note_calm();
      const size_t before = cluster_.logs[LaggingCluster::kPods].size();
      if (std::string wrong = step(false, seconds(quiet < 3 ? 2 : 50)); !wrong.empty())
        return wrong;
      quiet =
          cluster_.logs[LaggingCluster::kPods].size() == before && link_.is_idle() && is_complete()
              ? quiet + 1
              : 0;
    }
    for (const auto& [uid, pod] : cluster_.pods()) {
      if (cluster_.has_claims && pod.node_name.empty() && cluster_.claim_of(pod).allocation)
        return uid + " waits and keeps its devices";
    }
    for (const auto& [name, job] : cluster_.jobs) {
      const auto bound = static_cast<int>(cluster_.members_of(name, true).size());
      // A rollback takes all or none, and a budget may never allow all.
      const bool is_spared =
          job.members[0].labels.contains("budget-0") && bound > script_.budgets[0].allowed;
      if (bound > 0 && bound < job.minimum && !is_spared) return name + " stays half bound";
    }
    const std::string owed = reservations_.judge_rest(*witness_, verdicts_);
    return owed.empty() ? restart_at_rest() : with_scene(owed);
  }

  TroubleResult result(std::string wrong) const {
    return {std::move(wrong), cluster_.evictions, verdicts_, decisions_};
  }

 private:
  std::string with_scene(const std::string& wrong) const {
    const View& view = witness_->last_view();
    std::string text = wrong + '\n' + view.scene.describe() + Shares(view.scene).describe();
    for (const auto& [pod, node] : view.reserved)
      text += view.scene.pods[pod].name + " has reserved " + view.scene.nodes[node].name + '\n';
    return text;
  }

  // Law 10. No object tells a new engine of reservations, nor who was evicted as overdue.
  std::string restart_at_rest() {
    const View before = witness_->last_view();
    if (!before.reserved.empty() || !before.standbys.empty()) return "";
    restart();
    ++verdicts_["restarts at rest"];
    for (const Ruling& ruling : witness_->judge(evictions_in(coordinator_->step(now_)))) {
      const Scene::Job& job = ruling.view.scene.jobs[ruling.job];
      // A reservation that had lapsed may form again, and changes which victims are needless.
      if (before.scene.jobs[ruling.job].spares_overdue || job.reserved_since ||
          !ruling.view.reserved.empty())
        break;
      return with_scene("law 10: after a restart, " + ruling.describe());
    }
    return "";
  }

  void add_node() {
    add_random_node(script_, dice_, cluster_.has_claims);
    if (hardware_) hardware_->equip(script_.nodes.back());
    cluster_.add_node(node_object(script_.nodes.back()));
  }

  void add_job() {
    add_random_job(script_, dice_, cluster_.has_claims);
    if (hardware_) hardware_->equip(script_.jobs.back(), now_);
    const Scene::Job& added = script_.jobs.back();
    LaggingCluster::Job& job = cluster_.jobs[added.name];
    job.minimum = added.minimum;
    job.gpus = script_.pods.back().size.gpus;
    for (const int pod : script_.pods_of(script_.pods.back().job))
      job.members.push_back(pod_object(script_, pod));
  }

  template <class Map>
  const auto& any_of(const Map& map) {
    return *std::next(map.begin(), dice_.roll(0, static_cast<int>(map.size()) - 1));
  }

  void disturb() {
    if (hardware_) hardware_->disturb(now_);
    const int roll = dice_.roll(0, 99);
    if (roll < 12 && cluster_.jobs.size() < 8) add_job();
    if (roll >= 12 && roll < 17 && !cluster_.jobs.empty())
      cluster_.end_job(any_of(cluster_.jobs).first, now_);
    if (roll == 17 && cluster_.nodes().size() > 1)
      cluster_.lose_node(std::string(any_of(cluster_.nodes()).first));
    if (roll == 18) add_node();
    if (roll >= 19 && roll < 22) restart();
    if (roll < 22 || roll >= 27 || cluster_.pods().empty()) return;
    Pod pod = any_of(cluster_.pods()).second;
    pod.phase = PodPhase::kFailed;
    if (!pod.node_name.empty()) cluster_.server.apply(std::move(pod));
  }

  void restart() {
    link_.cut(now_);
    SchedulerOptions options = options_for(script_, reserves_ ? kReserveAfter : 0);
    options.policy.idle_budget = idle_budget_;
    options.profiles[0].reservation_lapse = kReservationLapse;
    if (hardware_) FailingHardware::configure(options);
    witness_.emplace(script_, options);
    evictions_.emplace(cluster_);
    reservations_ = {};
    coordinator_.emplace(std::move(options), Coordinator::Options(), metrics_);
    link_.list();
  }

  void deliver(Observation observation) {
    witness_->observe(observation.event);
    coordinator_->observe(std::move(observation));
  }

  void finish(const Outcome& outcome) {
    const auto* bind = std::get_if<Bind>(&outcome.write);
    if (bind != nullptr && answer_to(outcome).is_no()) witness_->note_refusal(*bind);
    const auto* claim = std::get_if<ClaimWrite>(std::get_if<Preparation>(&outcome.write));
    if (claim != nullptr && claim->allocation && answer_to(outcome).is_no())
      witness_->note_refusal({{claim->consumers.at(0).uid}, claim->allocation->grants.at(0).pool});
    coordinator_->finish(outcome, now_);
  }

  void note_try(const FaultyLink::Flight& flight, FaultyLink::Fate fate, int status) {
    const auto* eviction = std::get_if<EvictionWrite>(&flight.write);
    if (eviction == nullptr) return;
    const bool lands = fate == FaultyLink::kLands;
    if (fate != FaultyLink::kIsLate && (!lands || status >= 400))
      evictions_->note_failure(script_.now);
    if (!eviction->is_dry_run && flight.is_awaited && lands && status == ApiServer::kNotFound)
      witness_->note_vain_eviction(eviction->victim.pod.uid);
  }

  std::string step(bool has_faults, Duration pause) {
    now_ += pause;
    script_.now = seconds_at(now_);
    cluster_.tick(dice_, now_);
    link_.deliver_events(has_faults);
    Coordinator::Step step = flattened(coordinator_->step(now_));
    if (step.wake_at && *step.wake_at <= now_) return "it asks to be woken at once";
    if (std::string wrong = judge(step); !wrong.empty()) return wrong;
    for (auto* writes : {&step.urgent, &step.background}) {
      for (Write& write : *writes) {
        const std::string decision = decision_of(write);
        if (std::holds_alternative<ConditionWrite>(write)) spdlog::debug("told {}", decision);
        decisions_ = absl::HashOf(decisions_, decision);
        link_.send(std::move(write));
      }
    }
    link_.land_writes(has_faults, now_);
    for (const auto& [name, node] : cluster_.nodes()) {
      if (cluster_.gpus_on(name) > 8) return name + " is over its size";
    }
    return cluster_.has_claims ? check_claims() : "";
  }

  std::string judge(const Coordinator::Step& step) {
    const std::vector<Ruling> rulings = witness_->judge(evictions_in(step));
    for (const Ruling& ruling : rulings) {
      if (spdlog::should_log(spdlog::level::debug))
        spdlog::debug("at {}: {}", script_.now, ruling.describe());
    }
    const View& view = witness_->last_view();
    std::string wrong = evictions_->judge(step, view, rulings, verdicts_);
    if (wrong.empty() && hardware_)
      wrong = hardware_->judge(step, view, coordinator_->stats(), verdicts_);
    if (!wrong.empty() || !reserves_) return wrong;
    return reservations_.judge(*witness_, rulings, *coordinator_, verdicts_);
  }

  std::string check_claims() const {
    std::set<std::pair<std::string_view, std::string_view>> given;
    for (const auto& [key, object] : cluster_.claims()) {
      const DeviceClaim& claim = *cluster_.server.find<DeviceClaim>(key);
      if (!claim.allocation) continue;
      for (const DeviceGrant& grant : claim.allocation->grants) {
        if (!given.emplace(grant.pool, grant.device).second)
          return grant.pool + '/' + grant.device + " is given twice";
      }
    }
    for (const auto& [uid, pod] : cluster_.pods()) {
      // A late bind may land on a node that is gone with its devices. That pod never runs.
      if (cluster_.nodes().contains(pod.node_name) && !has_its_devices(pod))
        return uid + " is bound without its devices";
    }
    return "";
  }

  // Whether its kubelet would start the pod.
  bool has_its_devices(const Pod& pod) const {
    const DeviceClaim& claim = cluster_.claim_of(pod);
    return claim.allocation && claim.allocation->grants.at(0).pool == pod.node_name &&
           std::ranges::count(claim.consumers, pod.uid, &DeviceConsumer::uid) == 1;
  }

  bool is_complete() const {
    size_t wanted = 0;
    for (const auto& [name, job] : cluster_.jobs) wanted += job.members.size();
    return wanted == cluster_.pods().size() && cluster_.claims().size() <= wanted &&
           std::ranges::all_of(cluster_.pods(), [&](const auto& entry) {
             const Pod& pod = entry.second;
             return !pod.terminating && pod.phase == PodPhase::kActive &&
                    (pod.node_name.empty() || cluster_.nodes().contains(pod.node_name));
           });
  }

  Dice dice_;
  Scene script_;
  bool reserves_;
  double idle_budget_;
  Time now_ = Time(std::chrono::hours(24));
  LaggingCluster cluster_;
  std::optional<FailingHardware> hardware_;
  Metrics metrics_;
  Verdicts verdicts_;
  size_t decisions_ = 0;
  std::optional<Coordinator> coordinator_;
  std::optional<Witness> witness_;
  std::optional<EvictionWatch> evictions_;
  ReservationWatch reservations_;
  FaultyLink link_{
      cluster_,
      dice_,
      {std::bind_front(&Trouble::deliver, this), std::bind_front(&Trouble::finish, this),
       std::bind_front(&Trouble::note_try, this)}};
};

TroubleResult run_trouble(int seed, bool hardware_fails) {
  Trouble trouble(seed, hardware_fails);
  const std::string wrong = trouble.stir();
  return trouble.result(wrong.empty() ? trouble.settle() : wrong);
}

}  // namespace

TroubleResult run_into_trouble(int seed) { return run_trouble(seed, false); }
TroubleResult run_on_failing_hardware(int seed) { return run_trouble(seed, true); }

}  // namespace platoon::test
