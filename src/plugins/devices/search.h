#pragma once

#include <span>
#include <unordered_set>
#include <vector>

#include "model/demand.h"
#include "plugins/devices/problem.h"

namespace platoon {

// Finds devices for the claims of some pods together. It counts before each choice
// (search_bounds.cc), serves the request with the least to spare first, and of choices that are
// alike tries one (search_symmetry.cc). A false answer proves nothing once the meter is spent.
class DeviceSearch {
 public:
  using Option = DeviceProblem::Option;
  using Candidate = DeviceProblem::Candidate;

  // One request of one claim.
  struct Slot {
    size_t claim;
    std::span<const Option> options;  // Those that it may still take.
    const Option* option = nullptr;   // Null until it is decided.
    int missing = 0;
    std::vector<bool> is_banned;  // By candidate: known to be in no solution.
    uint64_t banned_options = 0;
    // As of the last narrow(). If it is undecided, over all options that could do.
    std::vector<const Candidate*> viable;
    int need = 0;
    int64_t failures = 0;  // Of choices for it, in the whole search.

    bool is_open() const { return option == nullptr || missing > 0; }
  };
  struct Pick {
    size_t slot;
    const Option* option;
    const Candidate* candidate;
  };

  DeviceSearch(const DeviceProblem& problem, WorkMeter& meter);

  // The GPUs of a pod's claims must all have the link to each other.
  void add_pod(std::span<const DeviceProblem::Wish* const> claims, RequiredLink link,
               const GpuLinks* links);
  // Serves all requests. It keeps the picks so far if a first try allows that.
  bool solve();
  // After solve(): gives each request in turn the first alternative that leaves a solution, and
  // keeps it to that one.
  void prefer_first_options();

  // For a caller that has an order of its own.
  void restart();
  bool is_viable(size_t slot, const Option& option, const Candidate& candidate) const;
  void pick(size_t slot, const Candidate& candidate);
  void undo_to(size_t picks);
  // Serves the other requests, or changes nothing.
  bool complete();

  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<Pick>& picks() const { return picks_; }

 private:
  struct Pod {
    RequiredLink link;
    const GpuLinks* links;
    std::vector<int> gpus;  // Their rows in `links`, or -1.
  };
  struct Claim {
    const DeviceProblem::Wish* wish;
    size_t pod;
    size_t first_slot;
    int grants = 0;                             // Of the options decided.
    std::vector<std::pair<size_t, int>> picks;  // Slots and items.
    // For each constraint: how many picks it covers, then how many of them have each value.
    std::vector<int> tallies;
  };
  struct Ban {
    size_t slot;
    size_t index;
    bool is_option;
  };
  // A way to cut the devices into blocks. Two blocks of one shape can trade places.
  struct Blocks {
    std::vector<int> of_item;
    std::vector<int> place;       // Of each item in its block.
    std::vector<uint64_t> shape;  // By block.
  };

  bool try_first_fit();
  bool try_first_fit(size_t slot, const Option& option);
  // Null if all are served.
  Slot* tightest();
  bool try_next_choice(size_t slot);
  bool decide(size_t slot, const Option& option);
  void undecide(size_t slot);
  void count(const Pick& pick, int sign);
  bool is_free(const Candidate& candidate) const;
  bool meets_constraints(const Claim& claim, const Option& option,
                         const Candidate& candidate) const;
  bool meets_link(const Pod& pod, const DeviceProblem::Item& item) const;
  void replay(std::span<const Pick> picks);

  // False if counting shows that there is no solution.
  bool narrow();
  bool list_viable(size_t slot);
  bool narrow_by_constraint(const Claim& claim, int constraint);
  bool has_enough_devices();
  bool has_enough_on_cards();
  bool has_enough_in_all();

  // After a choice has failed, these rule out it and all that would fail alike.
  void ban_like(size_t slot, const Candidate& candidate);
  void ban_like(size_t slot, const Option& option);
  void lift_bans(size_t kept);
  bool are_twins(const Claim& a, const Claim& b) const;
  std::vector<size_t> candidates_like(const Option& option, const Candidate& candidate);
  void find_blocks();
  // For each pick, a hash of all that bears on later ones but its device.
  std::vector<uint64_t> traces() const;
  // Equal for states that the picks have reached in any order.
  uint64_t state();

  const DeviceProblem& problem_;
  WorkMeter& meter_;
  std::vector<Pod> pods_;
  std::vector<Claim> claims_;
  std::vector<Slot> slots_;
  std::vector<Pick> picks_;
  std::vector<Ban> bans_;
  std::vector<Millis> left_;  // By counter.
  std::vector<int> holders_;
  std::vector<int> uses_;  // By item.
  std::vector<Blocks> blocks_;
  std::unordered_set<uint64_t> dead_ends_;  // By state().
};

}  // namespace platoon
