// What the engine has, for those who ask about it.

#include "scheduler/engine/engine.h"

namespace platoon {

std::vector<PodReport> Scheduler::Engine::pod_reports() const {
  std::vector<PodReport> reports;
  reports.reserve(state_.pods.pods().size());
  for (const auto& pod : state_.pods.pods()) {
    reports.push_back({ref_of(*pod), pod->user_name(),
                       state_.cluster.quota_gpus(pod->demand.requests).as_double(), pod->is_own});
  }
  return reports;
}

// It lets the groups take their turns, as if each started and none ended.
std::vector<std::string> Scheduler::Engine::line() {
  Users& users = state_.pods.users();
  Lineup lineup(queues_, users);
  for (const auto& [group, told] : reporter_.waiting()) lineup.insert(*group);
  const auto count = [&](const Group& group, int sign) {
    if (group.ready.empty() || group.admission.wait) return;
    for (Queue* queue = group.queue; queue != nullptr; queue = queue->parent)
      queue->active.add(group.need, sign);
    if (group.user == nullptr) return;
    User& user = users.find(group.queue, group.ns, group.ready.front()->user_name());
    for (const Pod* pod : next_pods(group)) users.count(user, sign * state_.pods.weight_of(*pod));
  };
  std::vector<Group*> groups;
  while (Group* group = lineup.first()) {
    lineup.erase(*group);
    count(*group, 1);
    groups.push_back(group);
  }
  std::vector<std::string> names;
  names.reserve(groups.size());
  for (const Group* group : groups) {
    count(*group, -1);
    names.push_back(group->title());
  }
  return names;
}

Contents Scheduler::Engine::contents() const {
  Contents all;
  for (const auto& [kind, by_key] : objects_) {
    for (const auto& [key, object] : by_key) all.objects.push_back({kind, key, object});
  }
  for (NodeId id = 0; id < state_.cluster.id_limit(); ++id) {
    if (state_.cluster.exists(id)) all.nodes.push_back(state_.cluster.state(id).node());
  }
  all.pods.reserve(state_.pods.pods().size());
  for (const auto& pod : state_.pods.pods()) {
    Pod& copy = all.pods.emplace_back(*pod);
    if (pod->is_placed()) copy.node_name = state_.pods.node_name(*pod);
  }
  return all;
}

}  // namespace platoon
