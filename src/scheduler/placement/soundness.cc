#include "scheduler/placement/soundness.h"

#include <algorithm>

#include "model/marks.h"
#include "scheduler/placement/fences.h"
#include "scheduler/state/health/deadlines.h"

namespace platoon {
namespace {

// With more, all roles choose between spot and other nodes as one.
constexpr size_t kMostRolesApart = 4;
// Each further try opens this many times as many nodes beyond those that the count says will do.
constexpr size_t kSlackFactor = 4;

// Why a gang would rather not have a node, gravest first.
struct Drawbacks {
  bool is_outside = false;  // Of the domain that its kept seats tie it to.
  bool is_new = false;      // It has kept seats, and this is none of them.
  bool is_avoided = false;
  bool lacks_spares = false;  // Its domain could not hold the gang's spares too.
  int risk = 0;
  int distance = 0;  // From the kept seats, in levels.

  auto operator<=>(const Drawbacks&) const = default;
};

class Mover {
 public:
  explicit Mover(Attempt& attempt)
      : attempt_(attempt),
        layout_(attempt.layout()),
        tree_(layout_.tree()),
        cluster_(layout_.cluster()),
        group_(attempt.group()) {
    if (const Hold* hold = layout_.state().holds.find(group_, kKeptHold)) kept_ = hold->nodes();
    const Suspicions& suspicions = layout_.state().health.suspicions();
    if (const std::string* node =
            suspicions.empty() ? nullptr : suspicions.shunned_by(job_name(group_)))
      shunned_ = cluster_.find(*node);
  }

  void run() {
    const bool is_alone = layout_.size() == 1 && group_.placed.empty();
    // For one pod, the scores have weighed all this.
    if (is_alone && kept_.empty() && shunned_ == kNoNode) return;
    const auto is_flawless = [&](const Assignment& seat) {
      const Node& node = cluster_.state(seat.node).node();
      return !node.is_spot && node.health == NodeHealth() && seat.node != shunned_;
    };
    if (kept_.empty() && group_.admission.spares == 0 &&
        std::ranges::all_of(layout_.seats(), is_flawless) &&
        std::ranges::all_of(attempt_.planned_extras(), is_flawless))
      return;

    begin();
    if (kept_.empty() && group_.admission.missing > 0 && cluster_.has_spot_nodes())
      choose_capacity();
    improve(false);
    if (nodes_of(seats_).size() + group_.placed.size() > 1) improve(true);
    std::vector<Assignment> extras;
    for (const Assignment& seat : seats_) {
      if (minimum_.contains(seat.member.pod)) {
        layout_.seat(seat.member, seat.node);
      } else {
        extras.push_back(seat);
      }
    }
    attempt_.set_planned_extras(std::move(extras));
  }

 private:
  void begin() {
    seats_ = layout_.undo_to(0);
    GpuAmount gpus;
    std::vector<const Pod*> pods;
    for (const Assignment& seat : seats_) {
      minimum_.insert(seat.member.pod);
      pods.push_back(seat.member.pod);
    }
    std::ranges::copy(attempt_.planned_extras(), std::back_inserter(seats_));
    for (const Assignment& seat : seats_) members_.push_back(seat.member);
    std::ranges::sort(members_, {}, &Member::order);
    given_ = members_;
    for (const Member& member : members_) gpus += cluster_.gpus_of(*member.pod);
    for (const TrackedPod* pod : group_.placed) gpus += cluster_.gpus_of(*pod);
    is_large_ = gpus >= kLargeGangGpus;
    minds_windows_ = has_no_known_end(pods);
    const auto note_home = [&](NodeId node) {
      for (DomainId id = tree_.domain_of(node); id != kNoDomain && home_.insert(id).second;)
        id = tree_[id].parent;
    };
    for (const NodeId node : kept_) note_home(node);
    if (kept_.empty() && group_.admission.spares > 0) find_cramped_domains();
  }

  void find_cramped_domains() {
    const int level = attempt_.required_level();
    const Role role = roles_of(members_).front();
    for (DomainId id = 0; level > 0 && id < tree_.size(); ++id) {
      if (tree_[id].level == level && role.bound->room(id) < role.size() + group_.admission.spares)
        cramped_.insert(id);
    }
  }

  // If need be, the members above the minimum give up their planned seats for this.
  void choose_capacity() {
    std::vector<Role> roles = roles_of(given_);
    if (roles.size() > kMostRolesApart) roles = {{roles[0].ranking, roles[0].bound, given_}};
    const auto is_spot = [&](NodeId node) { return cluster_.state(node).node().is_spot; };
    const bool has_started_on_spot =
        !group_.placed.empty() && std::ranges::all_of(group_.placed, is_spot, &TrackedPod::node);
    NodeSet avoided;
    for (NodeId id = 0; id < cluster_.id_limit(); ++id) {
      if (cluster_.exists(id) && cluster_.state(id).node().health.action == HealthAction::kAvoid)
        avoided.insert(id);
    }
    for (const Role& role : roles) {
      absl::flat_hash_set<const Pod*> own;
      for (const Member& member : role.members) {
        if (minimum_.contains(member.pod) && !member.pod->annotations.contains(marks::kCapacity))
          own.insert(member.pod);
      }
      const auto goes = [&](bool on_spot, const NodeSet& closed) {
        return try_capacity(own, on_spot, closed);
      };
      // A sound spot node is better than a sick one of the other kind.
      for (const NodeSet& closed : {avoided, NodeSet()}) {
        if (goes(has_started_on_spot, closed) || goes(!has_started_on_spot, closed) ||
            closed.empty())
          break;
      }
    }
  }

  bool try_capacity(const absl::flat_hash_set<const Pod*>& own, bool on_spot,
                    const NodeSet& closed) {
    const bool is_so = std::ranges::all_of(seats_, [&](const Assignment& seat) {
      return !own.contains(seat.member.pod) ||
             (cluster_.state(seat.node).node().is_spot == on_spot && !closed.contains(seat.node));
    });
    std::vector<Member> confined = members_;
    for (Member& member : confined) {
      if (own.contains(member.pod))
        member = attempt_.confined(member, NodeClass::of_capacity(on_spot));
    }
    const auto fits = [&] { return try_layout(confined, closed, [](auto&) { return true; }); };
    const auto is_extra = [&](const Member& member) { return !minimum_.contains(member.pod); };
    if (!is_so && !fits() && (std::erase_if(confined, is_extra) == 0 || !fits())) return false;
    members_ = std::move(confined);
    return true;
  }

  Drawbacks drawbacks_of(NodeId id, bool with_risk) const {
    if (kept_.contains(id)) return {};
    const NodeHealth& health = cluster_.state(id).node().health;
    const DomainId domain = tree_.domain_at(id, required_level_);
    Drawbacks drawbacks{.is_new = !kept_.empty(),
                        .is_avoided = health.action != HealthAction::kNone || id == shunned_ ||
                                      (minds_windows_ && health.closes_soon),
                        .lacks_spares = cramped_.contains(domain),
                        .risk = with_risk && (is_large_ || kept_.empty()) ? health.risk : 0};
    if (kept_.empty()) return drawbacks;
    drawbacks.is_outside = !home_.contains(domain);
    DomainId near = tree_.domain_of(id);
    while (near != kWholeCluster && !home_.contains(near)) near = tree_[near].parent;
    drawbacks.distance = tree_.node_level() - tree_[near].level;
    return drawbacks;
  }

  // Of each node, the gravest first.
  std::vector<Drawbacks> drawbacks_of(std::span<const Assignment> seats, bool with_risk) const {
    std::vector<Drawbacks> all;
    for (const NodeId node : nodes_of(seats)) {
      if (const Drawbacks one = drawbacks_of(node, with_risk); one != Drawbacks())
        all.push_back(one);
    }
    std::ranges::sort(all, std::greater());
    return all;
  }

  // Closes as many of the worst nodes as still leave a layout.
  void improve(bool with_risk) {
    const std::vector<Drawbacks> before = drawbacks_of(seats_, with_risk);
    if (before.empty()) return;
    const NodeSet used = nodes_of(seats_);
    const std::vector<Role> roles = roles_of(members_);
    NodeSet open;
    for (const Role& role : roles) {
      for (const NodeId node : role.bound->nodes_with_room(kWholeCluster)) open.insert(node);
    }
    std::vector<std::tuple<Drawbacks, bool, DomainId>> order;
    for (const NodeId node : open)
      order.emplace_back(drawbacks_of(node, with_risk), !used.contains(node),
                         tree_.domain_of(node));
    std::ranges::sort(order);
    cluster_.work().add(6 * std::ssize(order));

    size_t enough = std::ranges::count(order, Drawbacks(),
                                       [](const auto& one) { return std::get<Drawbacks>(one); });
    for (const Role& role : roles) {
      size_t count = 0;
      for (int64_t room = 0; count < order.size() && room < role.size(); ++count)
        room += role.bound->room(std::get<2>(order[count]));
      enough = std::max(enough, count);
    }
    const auto is_better = [&](const std::vector<int>& spans) {
      const bool must_be_compact = with_risk && !is_large_ && kept_.empty();
      return drawbacks_of(layout_.seats(), with_risk) < before &&
             !(must_be_compact && spans < layout_.footprint().spans());
    };
    for (size_t slack = 0; enough + slack < order.size();
         slack = std::max<size_t>(kSlackFactor * slack, 1)) {
      NodeSet closed;
      for (size_t i = enough + slack; i < order.size(); ++i)
        closed.insert(tree_[std::get<2>(order[i])].node);
      const auto is_closed = [&](const Assignment& seat) { return closed.contains(seat.node); };
      if (std::ranges::none_of(seats_, is_closed) || try_layout(members_, closed, is_better))
        return;
    }
  }

  const Member& as_given(const Member& member) const {
    return *std::ranges::lower_bound(given_, member.order, {}, &Member::order);
  }

  // What the pods' own preferences make of the seats of these members. The layout must be empty.
  int64_t preference_for(std::span<const Assignment> seats, std::span<const Member> members) const {
    int64_t sum = 0;
    for (const Assignment& seat : seats) {
      Ranking& ranking = *as_given(seat.member).ranking;
      ranking.update();
      if (std::ranges::binary_search(members, seat.member.order, {}, &Member::order))
        sum += ranking.preference(tree_.domain_of(seat.node));
    }
    return sum;
  }

  // `is_better` sees the new layout, and gets the spans of the present one.
  template <class IsBetter>
  bool try_layout(std::span<const Member> members, const NodeSet& closed, IsBetter is_better) {
    if (std::ranges::any_of(
            members, [](const Member& one) { return one.ranking->rules().affects_scores(); }))
      return false;
    Footprint footprint = layout_.footprint();
    for (const Assignment& seat : seats_) footprint.add(seat.node);
    const std::vector<int>& spans = footprint.spans();
    const auto is_looser = [&](const std::string& key) {
      const int level = tree_.level_of(key);
      return level > 0 && layout_.footprint().spans()[level] > spans[level];
    };
    std::vector<Assignment> seats;
    {
      Fences fences(attempt_.transaction());
      for (const NodeId node : closed) fences.close(node);
      if (!attempt_.place_at_once(members) || !is_better(spans) ||
          (kept_.empty() &&
           std::ranges::any_of(group_.admission.whole.preferred_keys(), is_looser)))
        return false;
      seats = layout_.undo_to(0);
    }
    if (kept_.empty() && preference_for(seats, members) < preference_for(seats_, members))
      return false;
    for (Assignment& seat : seats) seat.member = as_given(seat.member);
    seats_ = std::move(seats);
    return true;
  }

  Attempt& attempt_;
  Layout& layout_;
  const DomainTree& tree_;
  const Cluster& cluster_;
  const Group& group_;
  int required_level_ = attempt_.required_level();
  NodeSet kept_;
  absl::flat_hash_set<DomainId> home_;  // The domains with kept seats.
  absl::flat_hash_set<DomainId> cramped_;
  NodeId shunned_ = kNoNode;
  bool is_large_ = false;
  bool minds_windows_ = false;
  absl::flat_hash_set<const Pod*> minimum_;
  std::vector<Member> given_;      // By rank, with those that are planned above the minimum.
  std::vector<Member> members_;    // The same, some held to one kind of capacity.
  std::vector<Assignment> seats_;  // The best so far.
};

}  // namespace

void move_to_sound_nodes(Attempt& attempt) { Mover(attempt).run(); }

}  // namespace platoon
