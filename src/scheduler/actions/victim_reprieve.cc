#include "scheduler/actions/victim_reprieve.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr size_t kFewSpares = 6;
// For placing the taker anew, once for each victim that might be spared.
constexpr int64_t kWorkForOtherSeats = 10 * Work::kPerMillisecond;

Candidates in_the_way(Candidates victims, const Seats& seats) {
  std::erase_if(victims, [nodes = nodes_of(seats)](const Candidate* one) {
    return std::ranges::none_of(one->pods,
                                [&](const TrackedPod* pod) { return nodes.contains(pod->node); });
  });
  return victims;
}

Candidates without(const Candidates& victims, const Candidate* one) {
  Candidates others;
  std::ranges::remove_copy(victims, std::back_inserter(others), one);
  return others;
}

struct Reprieve {
  const Clearing& taker;
  const VictimPlaces& places;
  RoomEstimate& room;
  const SeatsWithout& seats_without;
  Candidates& victims;
  Seats& seats;
  absl::flat_hash_set<const Candidate*> needed;  // For other reasons than resources.

  void run() {
    const Work& work = taker.cluster().work();
    // Most needless victims are far from the seats, and one question spares them all.
    if (victims.size() > kFewCandidates) try_instead(in_the_way(victims, seats));
    for (const Candidate* victim : Candidates(victims)) {
      if (victim->gang != nullptr && !victim->is_spare) take_only_spares(*victim);
    }

    const int64_t end = work.done() + kWorkForOtherSeats;
    bool has_skipped = false;
    for (const Candidate* victim : victims) room.release(pods_of(*victim));
    for (const Candidate* victim : Candidates(victims)) {
      room.release(pods_of(*victim), -1);
      const bool is_late = work.done() > end && victims.size() > kFewCandidates;
      has_skipped = has_skipped || (is_late && room.is_enough());
      if (is_late || !room.is_enough() || !try_instead(without(victims, victim)))
        room.release(pods_of(*victim));
    }
    for (const Candidate* victim : victims) room.release(pods_of(*victim), -1);
    if (has_skipped) keep_what_the_seats_need();
  }

  bool try_instead(Candidates fewer) {
    std::optional<Seats> found = fewer == victims ? std::nullopt : seats_without(fewer);
    if (!found) return false;
    victims = std::move(fewer);
    seats = *std::move(found);
    return true;
  }

  void take_only_spares(const Candidate& whole) {
    for (Candidates& spares : spares_instead_of(whole)) {
      std::ranges::remove_copy(victims, std::back_inserter(spares), &whole);
      if (try_instead(dearest_first(std::move(spares)))) return;
    }
  }

  // Sets of spare members that might make as much room as their whole gang, the likeliest first.
  std::vector<Candidates> spares_instead_of(const Candidate& whole) const {
    Candidates spares = places.spares_of(*whole.gang);
    // A member that joined an overdue gang late goes on that ground only with the rest.
    if (whole.ground == Ground::kOverdue)
      std::erase_if(spares, [&](const Candidate* one) { return one->ground > whole.ground; });
    std::vector<Candidates> sets;
    if (Candidates near = in_the_way(spares, seats); can_spare_all(near))
      sets.push_back(std::move(near));
    for (unsigned bits = 1; spares.size() <= kFewSpares && bits < 1U << spares.size(); ++bits) {
      Candidates set;
      Candidates left;
      for (size_t i = 0; i < spares.size(); ++i)
        ((bits >> i & 1) != 0 ? set : left).push_back(spares[i]);
      const auto fits_too = [&](const Candidate* one) {
        Candidates more = set;
        more.push_back(one);
        return can_spare_all(more);
      };
      if (can_spare_all(set) && std::ranges::none_of(left, fits_too))
        sets.push_back(std::move(set));
    }
    return sets;
  }

  // The nodes' resources say whom to spare, and mostly one question to the filters confirms it.
  void keep_what_the_seats_need() {
    Attempt::Nodes nodes;
    for (const Assignment& seat : seats) nodes[seat.member.pod] = seat.node;
    for (size_t before = SIZE_MAX; before != needed.size();) {
      before = needed.size();
      spare_of(needless_by_resources(), nodes);
    }
  }

  Candidates needless_by_resources() const {
    absl::flat_hash_map<NodeId, Seats> seats_on;
    for (const Assignment& seat : seats) seats_on[seat.node].push_back(seat);
    absl::flat_hash_map<NodeId, Pods> gone;
    for (const TrackedPod* pod : pods_of(victims)) gone[pod->node].push_back(pod);
    Candidates needless;
    for (const Candidate* victim : victims) {
      if (needed.contains(victim)) continue;
      for (const TrackedPod* pod : victim->pods) std::erase(gone[pod->node], pod);
      const auto is_in_the_way = [&](const TrackedPod* pod) {
        return taker.lacks_room(seats_on[pod->node], gone[pod->node]);
      };
      if (std::ranges::none_of(victim->pods, is_in_the_way)) {
        needless.push_back(victim);
        continue;
      }
      for (const TrackedPod* pod : victim->pods) gone[pod->node].push_back(pod);
    }
    return needless;
  }

  void spare_of(std::span<const Candidate* const> some, const Attempt::Nodes& nodes) {
    if (some.empty() || taker.cluster().work().left() <= 0) return;
    const absl::flat_hash_set<const Candidate*> spared(some.begin(), some.end());
    Candidates fewer = victims;
    std::erase_if(fewer, [&](const Candidate* one) { return spared.contains(one); });
    if (taker.seats_as_planned(pods_of(fewer), nodes)) {
      victims = std::move(fewer);
    } else if (some.size() == 1) {
      needed.insert(some[0]);
    } else {
      spare_of(some.first(some.size() / 2), nodes);
      spare_of(some.subspan(some.size() / 2), nodes);
    }
  }
};

}  // namespace

void spare_needless(const Clearing& taker, const VictimPlaces& places, RoomEstimate& room,
                    const SeatsWithout& seats_without, Candidates& victims, Seats& seats) {
  Reprieve{taker, places, room, seats_without, victims, seats}.run();
}

}  // namespace platoon
