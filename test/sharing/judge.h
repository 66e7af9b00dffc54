#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sharing/scene.h"
#include "sharing/shares.h"

namespace platoon::test {

// Why a job may be evicted. It is worse to take a later kind, but guests and overdue jobs are
// level.
enum class Ground { kGuest, kOverdue, kBorrowed, kOutranked };

// The terms of law 4, in their order.
struct Harm {
  bool is_outsized = false;
  bool cuts_guarantee = false;
  // Of the victims that it is worst to take: their ground, their queues, and for each level of
  // those, from the top, its priority and its negated surplus.
  Ground ground = Ground::kOverdue;
  std::vector<std::pair<int, int64_t>> standing;
  std::set<int> queues;
  // By queue, how many of its running pods have a lower priority than its highest victim.
  std::map<int, int> passed_over;
  double lost_work = 0;

  // The priorities of two queues' pods are never compared, so this is no total order.
  bool is_less_than(const Harm& other) const;
};

struct Choice {
  std::vector<int> victims;
  std::vector<int> nodes;  // For each pod of the taker.
  Harm harm;

  std::string describe(const Scene& scene) const;
};

// The laws of eviction for some waiting pods of one job, by trying everything.
// The scene must outlive it.
class Judge {
 public:
  Judge(const Scene& scene, std::vector<int> taker);

  bool fits();
  // The law that the choice breaks, or nothing. Law 5's patience is left to the caller.
  std::string objection_to(const Choice& choice);
  // The part of that which does not depend on where other pods are.
  std::string protection_against(const std::vector<int>& victims) const;
  Harm harm_of(const Choice& choice);
  // One for each set of victims that is legal with some placement.
  std::vector<Choice> legal_choices();
  // One of those that does less harm than this, if there is any.
  std::optional<Choice> better_than(const Harm& harm);

 private:
  // Pods that go together: a whole job, or one spare member.
  struct Unit {
    int job;
    std::vector<int> pods;
  };
  using Visit = std::function<bool(const std::vector<int>& nodes)>;

  void keep_roles_on_one_model();
  bool splits_role(int pod, int node, const std::vector<int>& chosen) const;
  void move(int pod, int node, int sign);
  void set_gone(const std::vector<int>& pods, bool are_gone);
  void set_placed(const std::vector<int>& nodes, bool are_placed);
  bool has_room(int pod, int node, const std::vector<int>& chosen) const;
  bool find_placement(std::vector<int>& chosen, const Visit& accepts);

  std::vector<Unit> units_of(const std::vector<int>& victims) const;
  Ground ground_against(const Unit& unit) const;
  std::string protection_of(int pod, Ground ground) const;
  std::string budget_against(const std::vector<int>& victims) const;
  bool is_guest(int job) const;
  bool is_shielded(int job) const;
  std::string right_against(const Unit& unit, const Usage& reclaimed,
                            const std::vector<int>& nodes) const;
  bool borrows_nothing_for_taker(int level, const std::vector<int>& nodes) const;
  bool go_as_borrowers(const std::vector<Unit>& units, unsigned gone, Usage& usage,
                       std::set<unsigned>& dead_ends) const;
  std::vector<std::vector<int>> parts_to_keep_of(const Unit& unit) const;
  std::string needless_among(const std::vector<Unit>& units);
  std::string rights_against(const std::vector<Unit>& units, const Choice& choice) const;
  std::string reclaimer_after(const Choice& choice) const;
  Harm harm_now(const std::vector<Unit>& units) const;

  std::vector<std::vector<int>> ways_to_take_from(int job) const;
  void try_victims(const std::vector<std::vector<std::vector<int>>>& ways, size_t from,
                   std::vector<int>& victims, std::vector<Choice>& found);

  const Scene& scene_;
  const Shares shares_;
  const std::vector<int> taker_;
  const int job_;
  const int queue_;
  bool is_rival_ = false;        // It is asked for law 10, and does not look further ahead itself.
  std::vector<bool> is_usable_;  // By node.
  std::set<int> racks_;          // Those that the job is in already.
  std::vector<Size> unsplit_;    // The roles that stay on one GPU model.
  std::vector<int> limited_levels_;
  int64_t entitled_gpus_ = 0;

  // With the victims and placements that are being tried.
  std::vector<Size> free_;
  Usage usage_;
};

}  // namespace platoon::test
