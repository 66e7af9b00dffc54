// Starts the first pods of an inferred gang that the present nodes could never hold. Its controller
// makes the others only then, and until they exist no autoscaler adds nodes for them.

#include <map>

#include "scheduler/actions/action.h"
#include "scheduler/actions/clearing.h"

namespace platoon {
namespace {

class StartFirst final : public Action {
 public:
  explicit StartFirst(const Context& context) : context_(context) {}

  ActionResult attempt(Attempt& attempt, const Blocked& earlier) override {
    const Group& group = attempt.group();
    if (group.expected.empty() || !group.membership->is_inferred ||
        earlier.why.reason != WaitReason::kUnschedulable || could_ever_fit(attempt))
      return Blocked();
    std::vector<Member> first = attempt.members();
    std::erase_if(first, [](const Member& member) { return member.pod->is_placeholder; });
    if (attempt.place(first)) return Start();
    return Blocked{.wake = {.any_departure = true}};
  }

  void reconcile(Group& group) override { forget(group); }
  void forget(const Group& group) override {
    if (!fitting_.empty()) fitting_.erase(group.key);
  }

 private:
  bool could_ever_fit(Attempt& attempt) {
    const Cluster& cluster = context_.state.cluster;
    const Group& group = attempt.group();
    const auto known = fitting_.find(group.key);
    if (known != fitting_.end() && known->second == cluster.layout_version()) return true;

    if (!fits_when_empty(context_.state, attempt)) return false;
    fitting_[group.key] = cluster.layout_version();
    return true;
  }

  Context context_;
  std::map<std::string, uint64_t> fitting_;  // For each group, the layout of nodes that it fits.
};

}  // namespace

std::unique_ptr<Action> make_start_first(const Context& context) {
  return std::make_unique<StartFirst>(context);
}

}  // namespace platoon
