// Starts a group in the room that is free.

#include "scheduler/actions/action.h"

namespace platoon {
namespace {

class Allocate final : public Action {
 public:
  explicit Allocate(const Context& context) : queues_(context.queues) {}

  ActionResult attempt(Attempt& attempt, const Blocked& /*earlier*/) override {
    const Group& group = attempt.group();
    if (std::optional<Diagnosis> over_limit = queues_.why_not(group))
      return Blocked{*std::move(over_limit), {.any_departure = true}};
    if (attempt.place_next()) return Start();
    Blocked blocked;
    if (attempt.hit_search_limit()) blocked.why.causes.emplace_back(cause::SearchLimit());
    // One of its constraints may be its queue's limit, which a pod on any node can relieve.
    blocked.wake.any_departure =
        group.queue != nullptr && std::ranges::any_of(attempt.members(), [](const Member& member) {
          return !member.ranking->rules().constraints.empty();
        });
    return blocked;
  }

 private:
  const QueueTree& queues_;
};

}  // namespace

std::unique_ptr<Action> make_allocate(const Context& context) {
  return std::make_unique<Allocate>(context);
}

}  // namespace platoon
