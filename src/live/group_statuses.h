#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "live/group_status_rules.h"
#include "live/observation.h"
#include "live/write.h"

namespace platoon {

// Keeps the status of PodGroups in line with their pods. Like Conditions, it compares states.
class GroupStatuses {
 public:
  // For how long a change that can wait must stay due before it is written.
  static constexpr Duration kPatience = std::chrono::seconds(2);

  // Volcano's groups name no scheduler, so writing to them is a choice.
  GroupStatuses(std::set<std::string> scheduler_names, bool writes_volcano)
      : scheduler_names_(std::move(scheduler_names)), writes_volcano_(writes_volcano) {}

  void observe(const Observation& observation);
  void note(const Wait& wait);
  // A bind is out.
  void suspend(const std::string& uid);

  std::optional<GroupStatusWrite> next(Time now);
  void finish(const GroupStatusWrite& write, const Outcome& outcome, Time now);
  std::optional<Time> retry_at() const;
  // In place of next() while standing by: forgets the groups that are gone.
  void idle();
  size_t size() const { return groups_.size(); }

 private:
  struct Member {
    std::string group;  // Its key.
    MemberCounts counts;
    bool waits = false;  // The engine has said so, and no bind is out.

    bool operator==(const Member&) const = default;
  };

  struct Entry {
    std::shared_ptr<const PodGroup> object;
    std::string json;
    std::set<std::string> children;  // The keys of the groups that name it as their parent.
    MemberCounts members;
    int waiting = 0;
    WaitStatus last_wait;
    bool is_own = false;   // Its last pods were this scheduler's.
    bool has_news = true;  // Its pods, their wait or its minimum have changed since the last write.
    int ran_with = 0;      // As in GroupFacts.
    std::string tried_version;
    std::optional<Time> not_before;  // Of a change that can wait.
    Duration pause{};                // After a failed write.
    Time paused_until;
    Duration rival_pause{};  // After a write that only undid another writer's.
    Time quiet_until;
  };

  void observe_group(const ObjectChange& change, const std::string& json);
  void set_member(const std::string& uid, std::optional<Member> member);
  void touch(std::string key, bool is_news = false);
  GroupFacts facts_of(const Entry& entry, int depth = 0) const;
  std::optional<StatusChange> wanted(const Entry& entry, Time now) const;

  std::set<std::string> scheduler_names_;
  bool writes_volcano_;
  std::map<std::string, Entry> groups_;
  absl::flat_hash_map<std::string, Member> pods_;
  std::set<std::string> due_;
  std::set<std::pair<Time, std::string>> later_;
  size_t sweep_at_ = 0;
};

}  // namespace platoon
