#include "scheduler/state/health/deadlines.h"

#include "scheduler/state/run_times.h"

namespace platoon {
namespace {

constexpr Duration kLastHour = std::chrono::hours(1);
// A job that has evicted for a node must not lose it while its victims go.
constexpr Duration kNomineeSlack = std::chrono::minutes(5);

// It names a time, and not a span, so that its answers keep and many jobs share them.
class OpenAfter final : public Constraint {
 public:
  explicit OpenAfter(Time time) : time_(time) {}

  Fit filter(const NodeState& node) const override { return bars(node) ? Fit::no() : Fit::yes(); }
  bool bars(const NodeState& node) const override {
    return node.node().health.closes_at.value_or(Time::max()) <= time_;
  }
  std::string rejection(const NodeState& /*node*/) const override {
    return "node(s) had maintenance or their end of life too soon for the job";
  }

 private:
  Time time_;
};

class LatestClosing final : public Preference {
 public:
  std::optional<int64_t> raw_score(const NodeState& node) const override {
    const NodeHealth& health = node.node().health;
    const Time closes_at = health.closes_soon ? health.closes_at.value_or(Time()) : Time::max();
    return std::chrono::floor<std::chrono::hours>(closes_at).time_since_epoch().count();
  }
  int normalize(int64_t raw, const Range& range) const override {
    return range.most == range.least
               ? 0
               : static_cast<int>(kMaxScore * (raw - range.least) / (range.most - range.least));
  }
  bool is_stated() const override { return false; }
};

}  // namespace

Duration time_needed(std::span<const Pod* const> pods) {
  Duration longest{};
  for (const Pod* pod : pods) {
    if (!pod->accepts_eviction)
      longest = std::max(longest, stated_runtime(tracked(*pod)).value_or(kLastHour));
  }
  return longest;
}

bool has_no_known_end(std::span<const Pod* const> pods) {
  return std::ranges::any_of(pods, [](const Pod* pod) {
    return !pod->accepts_eviction && !stated_runtime(tracked(*pod));
  });
}

struct Deadlines::Rules : RulePool<Time, OpenAfter> {
  std::shared_ptr<const Preference> latest = std::make_shared<const LatestClosing>();
};

Deadlines::Deadlines() : rules_(std::make_unique<Rules>()) {}
Deadlines::~Deadlines() = default;

void Deadlines::count_node(const Node& node, int sign) {
  if (!node.health.closes_at) return;
  const auto entry = closings_.try_emplace(*node.health.closes_at).first;
  entry->second += sign;
  if (entry->second == 0) closings_.erase(entry);
}

Constraints Deadlines::constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  if (closings_.empty()) return {};
  const bool is_nominated =
      std::ranges::any_of(pods, [](const Pod* pod) { return !pod->nominated_node.empty(); });
  const auto in_time =
      closings_.lower_bound(now_ + time_needed(pods) - (is_nominated ? kNomineeSlack : Duration()));
  if (in_time == closings_.begin()) return {};
  return Constraints(pods.size(), rules_->get(std::prev(in_time)->first));
}

Preferences Deadlines::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  return closings_.empty() || !has_no_known_end(pods) ? Preferences()
                                                      : Preferences(pods.size(), rules_->latest);
}

}  // namespace platoon
