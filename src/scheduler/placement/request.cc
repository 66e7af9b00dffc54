#include "scheduler/placement/request.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <absl/container/flat_hash_set.h>

namespace platoon {
namespace {

class RequestBuilder {
 public:
  RequestBuilder(std::span<const Member> members, std::span<const Anchor> anchors,
                 const DomainTree& tree, bool with_preferred_slices)
      : tree_(tree), with_preferred_slices_(with_preferred_slices) {
    members_.reserve(members.size());
    for (const Member& member : members) members_[member.pod] = &member;
    for (const Anchor& anchor : anchors) anchors_[anchor.pod] = tree.domain_of(anchor.node);
  }

  PlacementRequest build(const GangSpec& spec) const {
    std::vector<Slicing> slices;
    for (const SliceRule& rule : spec.topology.slices) {
      if (rule.required || with_preferred_slices_) {
        slices.push_back({tree_.level_of(rule.key), rule.size});
      }
    }
    PlacementRequest request = sliced(spec.members, slices);
    const bool has_parts = spec.has_child_with_topology();
    if (has_parts && !slices.empty() && !request.members.empty()) {
      PlacementRequest overlap = std::exchange(request, without_rules(spec.members));
      request.overlaps.push_back(std::move(overlap));
    }
    request.required = levels(spec.topology.required);
    request.preferred = levels(spec.topology.preferred);
    if (!has_parts) return request;
    absl::flat_hash_set<const Pod*> in_parts;
    for (const GangSpec& child : spec.children) {
      if (!child.has_own_topology()) continue;
      for (const RankedPod& ranked : child.members) in_parts.insert(ranked.pod);
      PlacementRequest part = build(child);
      if (!part.members.empty()) request.parts.push_back(std::move(part));
    }
    PlacementRequest rest;
    std::ranges::copy_if(request.members, std::back_inserter(rest.members),
                         [&](const Member& member) { return !in_parts.contains(member.pod); });
    if (!rest.members.empty()) request.parts.push_back(std::move(rest));
    return request;
  }

 private:
  PlacementRequest without_rules(std::span<const RankedPod> pods) const {
    PlacementRequest request;
    for (const RankedPod& ranked : pods) {
      if (const auto member = members_.find(ranked.pod); member != members_.end()) {
        request.members.push_back(*member->second);
      } else if (const auto anchor = anchors_.find(ranked.pod); anchor != anchors_.end()) {
        request.anchors.push_back(anchor->second);
      }
    }
    return request;
  }

  LevelSet levels(const std::vector<std::string>& keys) const {
    LevelSet set = 0;
    for (const std::string& key : keys) set |= level_bit(tree_.level_of(key));
    return set;
  }

  // Whole slices of one shape are planned at once, and exactly. Each other slice is a part.
  PlacementRequest sliced(std::span<const RankedPod> pods, std::span<const Slicing> slices) const {
    PlacementRequest request = without_rules(pods);
    if (slices.empty()) return request;
    const Slicing& widest = slices.front();
    std::map<int, std::vector<RankedPod>> by_slice;
    for (const RankedPod& ranked : pods) by_slice[ranked.rank / widest.size].push_back(ranked);

    PlacementRequest regular{.slices = {slices.begin(), slices.end()}};
    for (const auto& [index, slice_pods] : by_slice) {
      PlacementRequest slice = sliced(slice_pods, slices.subspan(1));
      if (slice.members.empty()) continue;
      const Ranking* shape = (regular.members.empty() ? slice : regular).members.front().ranking;
      if (slice.anchors.empty() &&
          std::ranges::count(slice.members, shape, &Member::ranking) == widest.size) {
        std::ranges::copy(slice.members, std::back_inserter(regular.members));
      } else {
        slice.required = level_bit(widest.level);
        request.parts.push_back(std::move(slice));
      }
    }
    if (request.parts.empty()) {
      request.slices = std::move(regular.slices);
    } else if (!regular.members.empty()) {
      request.parts.push_back(std::move(regular));
    }
    return request;
  }

  const DomainTree& tree_;
  bool with_preferred_slices_;
  absl::flat_hash_map<const Pod*, const Member*> members_;
  absl::flat_hash_map<const Pod*, DomainId> anchors_;
};

DomainId around_all(const PlacementRequest& request, const DomainTree& tree,
                    const absl::flat_hash_map<const Pod*, NodeId>& nodes) {
  DomainId around = around_anchors(request, tree);
  for (const Member& member : request.members) {
    const DomainId node = tree.domain_of(nodes.at(member.pod));
    around = around == kNoDomain ? node : tree.common(around, node);
  }
  return around;
}

}  // namespace

PlacementRequest placement_request(const GangSpec& spec, std::span<const Member> members,
                                   std::span<const Anchor> anchors, const DomainTree& tree,
                                   bool with_preferred_slices) {
  return RequestBuilder(members, anchors, tree, with_preferred_slices).build(spec);
}

bool keeps_rules(const PlacementRequest& request, const DomainTree& tree,
                 const absl::flat_hash_map<const Pod*, NodeId>& nodes, bool with_preferred) {
  if (!request.slices.empty()) return keeps_rules(split_into_slices(request), tree, nodes);
  const auto is_kept = [&](const PlacementRequest& part) {
    return keeps_rules(part, tree, nodes, with_preferred) &&
           (!with_preferred || tree.is_within(around_all(part, tree, nodes), part.preferred));
  };
  return tree.is_within(around_all(request, tree, nodes), request.required) &&
         std::ranges::all_of(request.parts, is_kept) &&
         std::ranges::all_of(request.overlaps, is_kept);
}

DomainId around_anchors(const PlacementRequest& request, const DomainTree& tree) {
  DomainId around = kNoDomain;
  for (const DomainId anchor : request.anchors) {
    if (anchor != kNoDomain) around = around == kNoDomain ? anchor : tree.common(around, anchor);
  }
  return around;
}

std::vector<const PlacementRequest*> parts_in_order(const PlacementRequest& request) {
  std::vector<std::tuple<bool, int64_t, const PlacementRequest*>> order;
  for (const PlacementRequest& part : request.parts) {
    int64_t gpus = 0;
    for (const Member& member : part.members)
      gpus += member.ranking->evaluator().shape().gpu_amount.ceil();
    order.emplace_back(part.anchors.empty(), -gpus, &part);
  }
  std::ranges::sort(order);
  std::vector<const PlacementRequest*> parts;
  parts.reserve(order.size());
  for (const auto& entry : order) parts.push_back(std::get<2>(entry));
  return parts;
}

PlacementRequest split_into_slices(const PlacementRequest& request) {
  PlacementRequest split = request;
  split.slices.clear();
  const Slicing& widest = request.slices.front();
  for (auto first = request.members.begin(); first != request.members.end(); first += widest.size) {
    split.parts.push_back({.members = {first, first + widest.size},
                           .required = level_bit(widest.level),
                           .slices = {request.slices.begin() + 1, request.slices.end()}});
  }
  return split;
}

}  // namespace platoon
