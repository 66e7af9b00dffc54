#include "scheduler/actions/recovery/seat_finder.h"

#include "scheduler/placement/soundness.h"
#include "scheduler/state/health/deadlines.h"

namespace platoon {

bool has_failed(const Cluster& cluster, NodeId node) {
  if (node == kNoNode || !cluster.exists(node)) return true;
  const Node& object = cluster.state(node).node();
  return is_down(object) || object.unschedulable || object.health.is_excluded();
}

SeatFinder::SeatFinder(const Context& context, Group& group)
    : context_(context),
      cluster_(context.state.cluster),
      group_(group),
      keys_(group.admission.whole.required_keys()) {
  if (const std::string& key = group.admission.whole.clique_key; !key.empty()) keys_.push_back(key);
  if (const std::string* node = context.state.health.suspicions().shunned_by(job_name(group)))
    shunned_ = cluster_.find(*node);
  GpuAmount gpus;
  const auto note = [&](const TrackedPod& pod) {
    gpus += cluster_.gpus_of(pod);
    own_nodes_.insert(pod.node);
  };
  for (const TrackedPod* pod : group.pods) {
    if (pod->is_placed()) note(*pod);
  }
  if (const Hold* kept = context.state.holds.find(group, kKeptHold))
    std::ranges::for_each(kept->placeholders, note);
  is_large_ = gpus >= kLargeGangGpus;
}

bool SeatFinder::is_unfit(NodeId node) const {
  return has_failed(cluster_, node) || node == shunned_ || cluster_.state(node).node().is_set_aside;
}

bool SeatFinder::can_stand_in(NodeId node, NodeId origin) const {
  if (is_unfit(node)) return false;
  if (origin == kNoNode) return true;
  const auto is_shared = [&](const std::string& key) {
    return key == kHostname ? node == origin
                            : cluster_.domain_name(node, key) == cluster_.domain_name(origin, key);
  };
  return std::ranges::all_of(keys_, is_shared) &&
         cluster_.state(node).node().gpu_model == cluster_.state(origin).node().gpu_model;
}

std::optional<NodeId> SeatFinder::find(const TrackedPod& like, NodeId origin) const {
  // Its claims will be new, so it only counts their GPUs.
  TrackedPod successor{Pod(like)};
  successor.node_name.clear();
  successor.is_placeholder = true;
  successor.device_claims.clear();
  successor.class_requests.clear();
  successor.requests = like.requests;
  successor.charged_to = like.charged_to;
  const Pod* const alone = &successor;
  const auto evaluator = context_.state.pods.evaluator_for(successor);
  std::vector<Rules> rules = rules_for({&alone, 1}, evaluator->profile(), cluster_);
  const Index::View view = context_.index.view(evaluator->profile().network, {});
  const Ranking& ranking = context_.index.ranking(
      evaluator, view, rules.empty() ? Rules() : Rules{rules[0].constraints});
  const DomainTree& tree = *view.tree;

  const auto drawbacks_of = [&](NodeId id) {
    const Node& node = cluster_.state(id).node();
    const DomainId domain = tree.domain_of(id);
    const int nearness =
        origin == kNoNode ? 0 : tree[tree.common(domain, tree.domain_of(origin))].level;
    // A spare beside a member would fail with it.
    return std::tuple(node.health.action, node.health.closes_soon, node.is_spot,
                      own_nodes_.contains(id), is_large_ ? node.health.risk : 0, -nearness,
                      node.health.risk, -ranking.best_score(domain), domain);
  };
  const Time needed_until =
      context_.state.now + evaluator->profile().repair_timeout + time_needed({&alone, 1});
  std::optional<NodeId> best;
  for (const NodeId node : ranking.nodes_with_room(kWholeCluster)) {
    cluster_.work().add(5);
    const bool has_devices = cluster_.state(node).free(ResourceId::kDeviceGpus) >=
                                 like.request(ResourceId::kDeviceGpus) ||
                             like.request(ResourceId::kDeviceGpus) == 0;
    if (has_devices &&
        cluster_.state(node).node().health.closes_at.value_or(Time::max()) > needed_until &&
        can_stand_in(node, origin) && (!best || drawbacks_of(node) < drawbacks_of(*best)))
      best = node;
  }
  return best;
}

std::optional<NodeId> SeatFinder::take(const TrackedPod& like, NodeId origin, bool from_standby) {
  Holds& holds = context_.state.holds;
  for (const HoldKind* kind : {&kStandbyHold, &kSparesHold}) {
    Hold* hold = kind == &kStandbyHold && !from_standby ? nullptr : holds.find(group_, *kind);
    if (hold == nullptr) continue;
    const auto found = std::ranges::find_if(hold->placeholders, [&](const TrackedPod& seat) {
      return seat.demand == like.demand && can_stand_in(seat.node, origin);
    });
    if (found == hold->placeholders.end()) continue;
    const NodeId node = found->node;
    holds.drop_seats(*hold, [taken = &*found](const TrackedPod& seat) { return &seat == taken; });
    return node;
  }
  return find(like, origin);
}

}  // namespace platoon
