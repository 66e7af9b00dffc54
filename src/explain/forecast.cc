#include <algorithm>
#include <map>

#include "explain/subject.h"
#include "plugins/topology/simulated_kubelets.h"
#include "sim/stand_in_server.h"

namespace platoon {
namespace {

// One engine, driven from each declared end to the next.
class Forecast {
 public:
  Forecast(const Subject& subject, const Scene& scene)
      : subject_(subject), scheduler_(subject.options(scene)), now_(scene.snapshot.now) {
    for (const ObjectChange& change : scene.snapshot.objects) server_.apply(change);
    for (const Node& node : scene.snapshot.nodes) scheduler_.apply(node);
    for (const Pod& pod : scene.snapshot.pods) {
      server_.apply(pod);
      const Pod* known = scheduler_.find_pod(pod.uid);
      pods_[pod.uid] = pod;
      if (known != nullptr) pods_[pod.uid].device_claims = known->device_claims;
      if (pod.node_name.empty() || pod.phase != PodPhase::kActive) continue;
      const Time start = std::max(pod.started, pod.created);
      // One that has overrun its time may run for any time.
      if (pod.runtime && start + *pod.runtime >= now_) ends_.emplace(start + *pod.runtime, pod.uid);
      if (pod.leaves_by) ends_.emplace(std::max(*pod.leaves_by, now_), pod.uid);
    }
  }

  std::optional<Time> run() {
    for (;;) {
      const Plan plan = scheduler_.cycle(now_);
      if (std::ranges::any_of(plan.binds,
                              [&](const Bind& bind) { return subject_.has(bind.pod.uid); }))
        return now_;
      if (carry_out(plan)) continue;
      if (ends_.empty()) return std::nullopt;
      now_ = *earliest(ends_.begin()->first, plan.wake_at > now_ ? plan.wake_at : std::nullopt);
      while (!ends_.empty() && ends_.begin()->first <= now_)
        end(ends_.extract(ends_.begin()).mapped(), true);
    }
  }

 private:
  // False if the plan changes nothing.
  bool carry_out(const Plan& plan) {
    const bool has_written = !plan.preparations.empty();
    for (const Preparation& write : plan.preparations) server_.carry_out(write);
    std::map<std::string, std::vector<const Bind*>> by_node;
    for (const Bind& bind : plan.binds) by_node[bind.node].push_back(&bind);
    for (const auto& [node, binds] : by_node) start(*scheduler_.find_node(node), binds);
    for (const Eviction& eviction : plan.evictions) {
      for (const Victim& victim : eviction.victims) end(victim.pod.uid, false);
    }
    return has_written || !plan.binds.empty() || !plan.evictions.empty();
  }

  void start(const NodeState& state, const std::vector<const Bind*>& binds) {
    std::vector<const Pod*> placed;
    placed.reserve(binds.size());
    for (const Bind* bind : binds)
      placed.push_back(*std::ranges::find(state.pods(), bind->pod.uid, &Pod::uid));
    Node node = state.node();
    node.gpus = kubelets_.admit(state, placed).report.value_or(node.gpus);
    for (const Bind* bind : binds) {
      Pod& pod = pods_.at(bind->pod.uid);
      pod.node_name = node.name;
      pod.started = now_;
      if (pod.runtime) ends_.emplace(now_ + *pod.runtime, pod.uid);
      scheduler_.apply(pod);
    }
    scheduler_.apply(std::move(node));
  }

  void end(const std::string& uid, bool succeeds) {
    auto entry = pods_.extract(uid);
    if (!entry) return;
    Pod& pod = entry.mapped();
    // A member that is deleted would leave its gang broken.
    pod.phase = PodPhase::kSucceeded;
    server_.apply(succeeds && !pod.terminating ? Event(pod) : PodDeleted{uid});
    const NodeState* state = scheduler_.find_node(pod.node_name);
    if (state == nullptr || !state->node().gpus.in_use) return;
    Node node = state->node();
    node.gpus.in_use->erase(pod.key());
    scheduler_.apply(std::move(node));
  }

  const Subject& subject_;
  Scheduler scheduler_;
  Time now_;
  StandInServer server_{scheduler_};
  SimulatedKubelets kubelets_;
  std::map<std::string, Pod> pods_;        // By uid.
  std::multimap<Time, std::string> ends_;  // The uids.
};

}  // namespace

std::optional<Time> forecast_start(const Subject& subject, const Scene& scene) {
  return Forecast(subject, scene).run();
}

}  // namespace platoon
