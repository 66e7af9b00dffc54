#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/state/queue.h"
#include "scheduler/usage.h"

namespace platoon {

// A user, the namespace above it, or the queue above that. Namespaces take turns first and the
// users within each then, so a made-up name gains nothing against other namespaces.
struct User {
  User* parent = nullptr;
  std::map<std::string, User, std::less<>> children;
  const Queue* queue = nullptr;

  int64_t present = 0;  // In thousandths of a GPU, as is the rest.
  int busy_children = 0;
  // The mean of its use up to `as_of`, and what it has used since.
  double past = 0;
  int64_t rate = 0;
  Time as_of;
};

// What each user has now and has had, by which they take turns within a queue.
class Users {
 public:
  // The least goes first.
  using Turn = std::pair<double, double>;

  explicit Users(const Policy& policy) : policy_(policy) {}

  // Valid until a sweep() that does not keep it.
  User& find(const Queue* queue, const std::string& ns, const std::string& name);
  void count(User& user, int64_t millis);
  // Counts the time up to `now` at the use as of the last call.
  void advance(Time now);

  // Its namespace's place among the others, and its own. All are equal for null.
  Turn turn_of(const User* user) const;
  // turn_of() changes only for these and their namespaces, or else with the epoch.
  absl::flat_hash_set<const User*> take_changed() { return std::exchange(changed_, {}); }
  uint64_t epoch() const { return epoch_; }

  bool needs_sweep() const { return size_ >= sweep_at_; }
  // Forgets the idle users with the least past use, but for those in `kept`.
  void sweep(const absl::flat_hash_set<const User*>& kept);

  // The heaviest first, and a bounded number.
  std::vector<PastUse> history() const;
  void restore(const std::vector<PastUse>& history, Time as_of);

 private:
  User& child(User& parent, const std::string& name);
  double past_of(const User& user) const;
  double use_of(const User& user) const;

  const Policy& policy_;
  User root_;
  absl::flat_hash_set<User*> unsettled_;
  absl::flat_hash_set<const User*> changed_;
  Time now_;
  uint64_t epoch_ = 1;
  size_t size_ = 0;
  size_t sweep_at_ = 1024;
};

}  // namespace platoon
