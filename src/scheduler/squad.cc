#include "scheduler/squad.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_set.h>

namespace platoon {
namespace {

class SquadBuilder {
 public:
  SquadBuilder(std::span<const Member> members, std::span<const Anchor> anchors,
               const DomainTree& tree, bool with_preferred_slices)
      : tree_(tree), with_preferred_slices_(with_preferred_slices) {
    members_.reserve(members.size());
    for (const Member& member : members) members_[member.pod] = &member;
    for (const Anchor& anchor : anchors) anchors_[anchor.pod] = tree.domain_of(anchor.node);
  }

  Squad build(const Formation& formation) const {
    std::vector<Slicing> slices;
    for (const SliceRule& rule : formation.slices) {
      if (rule.required || with_preferred_slices_) {
        slices.push_back({tree_.level_of(rule.key), rule.size});
      }
    }
    Squad squad = sliced(formation.members, slices);
    squad.required = levels(formation.required);
    squad.preferred = levels(formation.preferred);
    if (formation.parts.empty()) return squad;
    absl::flat_hash_set<const Pod*> in_parts;
    for (const Formation& inner : formation.parts) {
      for (const RankedPod& ranked : inner.members) in_parts.insert(ranked.pod);
      Squad part = build(inner);
      if (!part.members.empty()) squad.parts.push_back(std::move(part));
    }
    Squad rest;
    std::ranges::copy_if(squad.members, std::back_inserter(rest.members),
                         [&](const Member& member) { return !in_parts.contains(member.pod); });
    if (!rest.members.empty()) squad.parts.push_back(std::move(rest));
    return squad;
  }

  Squad plain(std::span<const RankedPod> pods) const {
    Squad squad;
    for (const RankedPod& ranked : pods) {
      if (const auto member = members_.find(ranked.pod); member != members_.end()) {
        squad.members.push_back(*member->second);
      } else if (const auto anchor = anchors_.find(ranked.pod); anchor != anchors_.end()) {
        squad.anchors.push_back(anchor->second);
      }
    }
    return squad;
  }

 private:
  LevelSet levels(const std::vector<std::string>& keys) const {
    LevelSet set = 0;
    for (const std::string& key : keys) set |= level_bit(tree_.level_of(key));
    return set;
  }

  // Whole slices of one shape are planned at once, and exactly. Each other slice is a part.
  Squad sliced(std::span<const RankedPod> pods, std::span<const Slicing> slices) const {
    Squad squad = plain(pods);
    if (slices.empty()) return squad;
    const Slicing& widest = slices.front();
    std::map<int, std::vector<RankedPod>> by_slice;
    for (const RankedPod& ranked : pods) by_slice[ranked.rank / widest.size].push_back(ranked);

    Squad regular{.slices = {slices.begin(), slices.end()}};
    for (const auto& [index, slice_pods] : by_slice) {
      Squad slice = sliced(slice_pods, slices.subspan(1));
      if (slice.members.empty()) continue;
      const Ranking* shape = (regular.members.empty() ? slice : regular).members.front().ranking;
      if (slice.anchors.empty() &&
          std::ranges::count(slice.members, shape, &Member::ranking) == widest.size) {
        std::ranges::copy(slice.members, std::back_inserter(regular.members));
      } else {
        slice.required = level_bit(widest.level);
        squad.parts.push_back(std::move(slice));
      }
    }
    if (squad.parts.empty()) {
      squad.slices = std::move(regular.slices);
    } else if (!regular.members.empty()) {
      squad.parts.push_back(std::move(regular));
    }
    return squad;
  }

  const DomainTree& tree_;
  bool with_preferred_slices_;
  absl::flat_hash_map<const Pod*, const Member*> members_;
  absl::flat_hash_map<const Pod*, DomainId> anchors_;
};

template <class Visit>
void for_each_formation(const Formation& formation, const Visit& visit) {
  visit(formation);
  for (const Formation& part : formation.parts) for_each_formation(part, visit);
}

}  // namespace

std::vector<std::string> topology_keys(const Admission& admission) {
  std::vector<std::string> keys;
  for_each_formation(admission.whole, [&](const Formation& formation) {
    keys.insert(keys.end(), formation.required.begin(), formation.required.end());
    keys.insert(keys.end(), formation.preferred.begin(), formation.preferred.end());
    for (const SliceRule& rule : formation.slices) keys.push_back(rule.key);
  });
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  return keys;
}

bool has_preferred_slices(const Admission& admission) {
  bool found = false;
  for_each_formation(admission.whole, [&](const Formation& formation) {
    found = found || !std::ranges::all_of(formation.slices, &SliceRule::required);
  });
  return found;
}

Squad form_squad(const Admission& admission, std::span<const Member> members,
                 std::span<const Anchor> anchors, const DomainTree& tree,
                 bool with_preferred_slices) {
  return SquadBuilder(members, anchors, tree, with_preferred_slices).build(admission.whole);
}

bool keeps_rules(const Squad& squad, const DomainTree& tree,
                 const absl::flat_hash_map<const Pod*, NodeId>& nodes) {
  if (!squad.slices.empty()) return keeps_rules(split_into_slices(squad), tree, nodes);
  DomainId around = tree.domain_of(nodes.at(squad.members.front().pod));
  for (const Member& member : squad.members) {
    around = tree.common(around, tree.domain_of(nodes.at(member.pod)));
  }
  for (const DomainId anchor : squad.anchors) {
    if (anchor != kNoDomain) around = tree.common(around, anchor);
  }
  return tree.is_within(around, squad.required) &&
         std::ranges::all_of(squad.parts,
                             [&](const Squad& part) { return keeps_rules(part, tree, nodes); });
}

Squad split_into_slices(const Squad& squad) {
  Squad split = squad;
  split.slices.clear();
  const Slicing& widest = squad.slices.front();
  for (auto first = squad.members.begin(); first != squad.members.end(); first += widest.size) {
    split.parts.push_back({.members = {first, first + widest.size},
                           .required = level_bit(widest.level),
                           .slices = {squad.slices.begin() + 1, squad.slices.end()}});
  }
  return split;
}

}  // namespace platoon
