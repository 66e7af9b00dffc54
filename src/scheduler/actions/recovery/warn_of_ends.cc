// Gives notice to the jobs whose node is about to go, for maintenance or for good.

#include <map>

#include "scheduler/actions/action.h"

namespace platoon {
namespace {

// The shortest warning that a cloud gives of a spot interruption.
constexpr Duration kSuddenEnd = std::chrono::seconds(30);
constexpr Duration kBetweenLooks = std::chrono::seconds(1);

bool ends_now(const NodeHealth& health) {
  return health.action == HealthAction::kReplace ||
         (health.is_excluded() && health.signal == NodeHealth::kMaintenance);
}

class WarnOfEnds final : public Action {
 public:
  explicit WarnOfEnds(const Context& context) : state_(context.state) {}

  void observe_node(const NodeState* /*before*/, const Node& after) override {
    if (ends_now(after.health) || after.health.closes_at) {
      nodes_.try_emplace(after.name);
    } else if (nodes_.erase(after.name) == 0) {
      return;
    }
    due_ = Time::min();
  }

  void finish_cycle() override {
    if (!state_.pods.has_pods_that_ask_notice()) return state_.notices.warn_of({});
    if (!nodes_.empty() && seen_ != state_.cluster.version())
      due_ = earliest(due_, looked_at_ + kBetweenLooks);
    if (due_ && *due_ <= state_.now) look();
    state_.timers.set(this, nullptr, due_);
  }

 private:
  void look() {
    due_.reset();
    looked_at_ = state_.now;
    seen_ = state_.cluster.version();
    std::erase_if(nodes_, [&](const auto& node) {
      const NodeId id = state_.cluster.find(node.first);
      return id == kNoNode || !state_.cluster.exists(id);
    });
    EvictionNotices::Deadlines ends;
    // A gang ends with its first node, and the member that saves its work may be on another.
    absl::flat_hash_map<const Group*, EvictionNotices::Deadline> gangs;
    for (auto& [name, since] : nodes_) {
      const NodeState& node = state_.cluster.state(state_.cluster.find(name));
      const EvictionNotices::Deadline end = end_of(node.node(), since);
      state_.cluster.work().add(2 + std::ssize(node.pods()));
      for (const Pod* listed : node.pods()) {
        const TrackedPod& pod = tracked(*listed);
        if (pod.group == nullptr) {
          warn(pod, end, ends);
        } else if (auto& first = gangs.try_emplace(pod.group, end).first->second;
                   end.at < first.at) {
          first = end;
        }
      }
    }
    for (const auto& [gang, end] : gangs) {
      for (const TrackedPod* pod : gang->pods) warn(*pod, end, ends);
    }
    state_.notices.warn_of(std::move(ends));
  }

  EvictionNotices::Deadline end_of(const Node& node, std::optional<Time>& since) const {
    const NodeHealth& health = node.health;
    since = ends_now(health) ? std::optional(since.value_or(state_.now)) : std::nullopt;
    const Time at =
        std::min(since ? *since + kSuddenEnd : Time::max(), health.closes_at.value_or(Time::max()));
    return {std::chrono::floor<std::chrono::seconds>(at),
            "The node " + node.name + " goes out of service" +
                (since ? ", because of " + health.signal : std::string())};
  }

  void warn(const TrackedPod& pod, EvictionNotices::Deadline end,
            EvictionNotices::Deadlines& ends) {
    if (!pod.is_own || pod.stage != Stage::kBound) return;
    const Duration notice = state_.notices.notice_of(pod);
    if (notice == Duration::zero()) return;
    if (const Time from = end.at - std::max(notice, kSuddenEnd); from > state_.now) {
      due_ = earliest(due_, from);
      return;
    }
    // The node's end may have been seen earlier, by another leader or as a window to come.
    if (pod.evict_at != Time::min() && end.at <= state_.now + kSuddenEnd)
      end.at = std::min(end.at, pod.evict_at);
    ends[pod.uid] = std::move(end);
  }

  ClusterState& state_;
  std::map<std::string, std::optional<Time>> nodes_;  // With since when each ends now.
  std::optional<Time> due_;
  Time looked_at_;
  Cluster::Version seen_ = 0;
};

}  // namespace

std::unique_ptr<Action> make_warn_of_ends(const Context& context) {
  return std::make_unique<WarnOfEnds>(context);
}

}  // namespace platoon
