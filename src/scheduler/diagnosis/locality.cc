#include "scheduler/diagnosis/locality.h"

#include <fmt/format.h>

namespace platoon {

std::string describe_locality(Attempt& attempt) {
  const Layout& layout = attempt.layout();
  const DomainTree& tree = layout.tree();
  std::vector<Seat> seats;
  for (const Anchor& anchor : attempt.anchors()) {
    seats.push_back({anchor.pod, &layout.cluster().state(anchor.node)});
  }
  for (const Assignment& seat : layout.seats()) {
    seats.push_back({seat.member.pod, &layout.cluster().state(seat.node)});
  }

  std::string text;
  if (attempt.group().membership) {
    LevelSet labelled = ~LevelSet{0};
    for (const Seat& seat : seats) {
      const DomainId node = tree.domain_of(seat.node->id());
      if (node != kNoDomain) labelled &= tree[node].labelled;
    }
    for (int level = 1; level <= tree.node_level(); ++level) {
      if ((labelled & level_bit(level)) == 0) continue;
      if (!text.empty()) text += ", ";
      const int count = layout.footprint().spans()[level];
      text += fmt::format("{} {}{}", count, layout.cluster().level_noun(tree.key_of(level)),
                          count == 1 ? "" : "s");
    }
  }
  const NetworkPlugin* network = attempt.group().profile->network;
  const std::string links = network == nullptr ? "" : network->describe_links(seats);
  return text.empty() || links.empty() ? text + links : text + "; " + links;
}

}  // namespace platoon
