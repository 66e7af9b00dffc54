#include "scheduler/actions/victim_seats.h"

#include <algorithm>

namespace platoon {
namespace {

// How often it may take a seat back.
constexpr int kMostRetreats = 100;

struct Seating {
  const Clearing& taker;
  RoomEstimate room;
  const Pods& victims;
  std::span<const NodeId> nodes;
  const std::function<bool(const Seats&)>& is_lawful;
  std::vector<std::pair<size_t, Member>> members;  // With their roles.
  Seats seats;
  int retreats = 0;

  std::optional<Seats> ask_filters() const {
    Attempt::Nodes planned;
    for (const Assignment& seat : seats) planned[seat.member.pod] = seat.node;
    return taker.seats_as_planned(victims, planned);
  }

  // Members of one role are interchangeable, so each starts at the node of the one before.
  std::optional<Seats> seat_next(size_t first_node) {
    const size_t next = seats.size();
    if (next == members.size()) return ask_filters();
    const auto& [role, member] = members[next];
    const bool has_twin = next + 1 < members.size() && members[next + 1].first == role;
    TrackedPod seated;
    seated.requests = tracked(*member.pod).requests;
    absl::flat_hash_set<std::string_view> refused_models;
    for (size_t i = first_node; i < nodes.size() && retreats < kMostRetreats; ++i) {
      const std::string& model = taker.cluster().state(nodes[i]).node().gpu_model;
      if (room.room_for(role, nodes[i]) == 0 || refused_models.contains(model)) continue;
      seated.node = nodes[i];
      seats.push_back({member, nodes[i]});
      room.release(seated, -1);
      if (!is_lawful(seats)) {
        refused_models.insert(model);
      } else if (std::optional<Seats> found = seat_next(has_twin ? i : 0)) {
        return found;
      }
      room.release(seated);
      seats.pop_back();
      ++retreats;
    }
    return std::nullopt;
  }
};

}  // namespace

std::optional<Seats> find_lawful_seats(const Clearing& taker, RoomEstimate room,
                                       const Pods& victims, std::span<const NodeId> nodes,
                                       const std::function<bool(const Seats&)>& is_lawful) {
  room.release(victims);
  Seating seating{taker, std::move(room), victims, nodes, is_lawful};
  const std::vector<const Pod*> next = next_pods(taker.group());
  const absl::flat_hash_set<const Pod*> minimum(next.begin(), next.end());
  for (size_t role = 0; role < taker.roles().size(); ++role) {
    for (const Member& member : taker.roles()[role].members) {
      if (taker.group().admission.missing == 0 || minimum.contains(member.pod))
        seating.members.emplace_back(role, member);
    }
  }
  return seating.seat_next(0);
}

}  // namespace platoon
