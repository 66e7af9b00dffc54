#include "faults/trouble.h"

#include <algorithm>
#include <set>

#include "cluster/objects.h"
#include "faults/lagging_cluster.h"
#include "live/coordinator.h"
#include "model/marks.h"

namespace platoon::test {
namespace {

using std::chrono::seconds;

constexpr const char* kQueues =
    "{name: Queues, args: {queues: [{name: a, guaranteed: {nvidia.com/gpu: 8}}, {name: b, weight: "
    "2}]}}";

class Trouble {
 public:
  explicit Trouble(int seed)
      : dice_(seed),
        shares_(dice_.chance(50)),
        reserves_(dice_.chance(50)),
        cluster_(seed % 3 == 2) {
    for (int i = dice_.roll(2, 5); i > 0; --i) add_node();
    restart();
  }

  // These return what went wrong, if anything.
  std::string stir() {
    for (int i = 0; i < 150; ++i) {
      disturb();
      if (std::string wrong = step(true, seconds(dice_.pick({0, 1, 1, 3, 40}))); !wrong.empty())
        return wrong;
    }
    return "";
  }

  std::string settle() {
    // Quiet for longer than a repair and the pause after a rollback take.
    for (int quiet = 0, round = 0; quiet < 45; ++round) {
      if (round == 2000) return "it never settles";
      const size_t before = cluster_.logs[LaggingCluster::kPods].size();
      if (std::string wrong = step(false, seconds(quiet < 3 ? 2 : 50)); !wrong.empty())
        return wrong;
      quiet =
          cluster_.logs[LaggingCluster::kPods].size() == before && flights_.empty() && is_complete()
              ? quiet + 1
              : 0;
    }
    for (const auto& [uid, pod] : cluster_.pods()) {
      if (cluster_.has_claims && pod.node_name.empty() && cluster_.claim_of(pod).allocation)
        return uid + " waits and keeps its devices";
    }
    for (const auto& [name, job] : cluster_.jobs) {
      const auto bound = static_cast<int>(cluster_.members_of(name, true).size());
      if (bound > 0 && bound < job.minimum) return name + " stays half bound";
      const bool is_held_back = coordinator_->stats().holds["reservation"] > 0;
      if (!is_held_back && bound < std::ssize(job.members) &&
          room_for(name) >= std::max(job.minimum - bound, 1))
        return name + " fits and does not run";
    }
    return "";
  }

  int evictions() const { return cluster_.evictions; }

 private:
  struct Flight {
    Write write;
    bool is_awaited = true;  // If not, its sender has heard of a timeout.
  };

  void add_node() {
    cluster_.add_node(racked_node('n' + std::to_string(++names_), "b", dice_.pick({"r1", "r2"})));
  }

  void add_job() {
    const std::string name = 'j' + std::to_string(++names_);
    const int members = dice_.pick({1, 1, 2, 3, 4});
    const Labels rule = dice_.chance(20) ? Labels{{marks::kRequiredTopology, kRack}} : Labels();
    const int gpus = dice_.pick({1, 2, 4, 8});
    LaggingCluster::Job job{make_gang(name, members, cluster_.has_claims ? 0 : gpus, rule),
                            dice_.chance(25) ? dice_.roll(1, members) : members, gpus};
    const int priority = dice_.pick({0, 0, 1, 2});
    const std::string queue = dice_.pick({"a", "b"});
    for (Pod& pod : job.members) {
      pod = in_gang(pod, name, job.minimum);
      pod.priority = priority;
      pod.queue = queue;
    }
    cluster_.jobs[name] = std::move(job);
  }

  template <class Map>
  const auto& any_of(const Map& map) {
    return *std::next(map.begin(), dice_.roll(0, static_cast<int>(map.size()) - 1));
  }

  void disturb() {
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

  // The dead process's writes land or are lost before the Lease lets the next one list.
  void restart() {
    for (const Flight& flight : std::exchange(flights_, {})) {
      if (dice_.chance(50)) cluster_.carry_out(flight.write, now_);
    }
    const std::string config =
        std::string("profiles: [{pluginConfig: [{name: Gang, args: {reserveAfterSeconds: ") +
        (reserves_ ? "100" : "0") + "}}, " + (shares_ ? kQueues : "") + "]}]";
    coordinator_.emplace(options_from(config), Coordinator::Options(), metrics_);
    for (Observation& seen : cluster_.list()) coordinator_->observe(std::move(seen));
    for (size_t log = 0; log < read_.size(); ++log) read_[log] = cluster_.logs[log].size();
  }

  void deliver_events(bool has_faults) {
    for (size_t log = 0; log < read_.size(); ++log) {
      while (read_[log] < cluster_.logs[log].size() && !(has_faults && dice_.chance(15))) {
        coordinator_->observe(cluster_.logs[log][read_[log]]);
        if (!has_faults || !dice_.chance(5)) ++read_[log];
      }
    }
  }

  void land_writes(bool has_faults) {
    enum Fate { kLands, kIsLate, kIsRefused, kIsLost, kLosesItsAnswer, kLandsAfterItsTimeout };
    for (Flight& flight : std::exchange(flights_, {})) {
      const Fate fate = has_faults && dice_.chance(40)
                            ? dice_.pick({kIsLate, kIsLate, kIsRefused, kIsLost, kLosesItsAnswer,
                                          kLandsAfterItsTimeout})
                            : kLands;
      int status = fate == kIsRefused ? 403 : 0;
      if (fate == kLands || fate == kLosesItsAnswer)
        status = cluster_.carry_out(flight.write, now_);
      if (flight.is_awaited && fate != kIsLate)
        coordinator_->finish({flight.write, fate == kLosesItsAnswer ? 500 : status, "trouble"},
                             now_);
      if (fate == kIsLate || fate == kLandsAfterItsTimeout)
        flights_.push_back({std::move(flight.write), flight.is_awaited && fate == kIsLate});
    }
  }

  std::string step(bool has_faults, Duration pause) {
    now_ += pause;
    cluster_.tick(dice_, now_);
    deliver_events(has_faults);
    Coordinator::Step step = coordinator_->step(now_);
    if (step.wake_at && *step.wake_at <= now_) return "it asks to be woken at once";
    for (auto* writes : {&step.urgent, &step.background}) {
      for (Write& write : *writes) flights_.push_back({std::move(write)});
    }
    land_writes(has_faults);
    for (const auto& [name, node] : cluster_.nodes()) {
      if (cluster_.gpus_on(name) > 8) return name + " is over its size";
    }
    return cluster_.has_claims ? check_claims() : "";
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

  int64_t room_for(const std::string& job) const {
    const Pod& pod = cluster_.jobs.at(job).members[0];
    const bool needs_rack = pod.annotations.contains(marks::kRequiredTopology);
    const auto rack_of = [&](const std::string& node) {
      return needs_rack ? *cluster_.nodes().at(node).labels.find(kRack) : "";
    };
    std::map<std::string_view, int64_t> rooms;
    for (const auto& [name, node] : cluster_.nodes())
      rooms[rack_of(name)] += (8 - cluster_.gpus_on(name)) / cluster_.jobs.at(job).gpus;
    const std::vector<const Pod*> bound = cluster_.members_of(job, true);
    if (std::ranges::any_of(bound, [&](const Pod* member) {
          return rack_of(member->node_name) != rack_of(bound[0]->node_name);
        }))
      return 0;
    return bound.empty()
               ? std::ranges::max_element(rooms, {}, [](const auto& room) { return room.second; })
                     ->second
               : rooms[rack_of(bound[0]->node_name)];
  }

  Dice dice_;
  bool shares_;
  bool reserves_;
  int names_ = 0;
  Time now_ = Time(std::chrono::hours(24));
  LaggingCluster cluster_;
  Metrics metrics_;
  std::optional<Coordinator> coordinator_;
  std::array<size_t, LaggingCluster::kLogs> read_{};
  std::vector<Flight> flights_;
};

}  // namespace

TroubleResult run_into_trouble(int seed) {
  Trouble trouble(seed);
  const std::string wrong = trouble.stir();
  return {wrong.empty() ? trouble.settle() : wrong, trouble.evictions()};
}

}  // namespace platoon::test
