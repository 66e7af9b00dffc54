// The ledger's choice of devices. Until a gang is at Permit its allocations are drafts, which are
// made anew together if a later member would otherwise find no devices.
#include <algorithm>

#include "plugins/devices/device_ledger.h"

namespace platoon {
namespace {

// More claims than this, over several nodes, are not searched together.
constexpr size_t kMostRedrafted = 64;

void add_grant(const DevicePick& pick, const Node& node, DeviceAllocation& allocation) {
  const Device& device = *pick.published->device;
  allocation.grants.push_back({pick.choice->name, pick.published->pool->driver,
                               pick.published->pool->name, device.name, pick.choice->is_admin,
                               device.is_shareable ? std::optional(pick.share) : std::nullopt,
                               pick.choice->tolerations, device.binding_conditions,
                               device.failure_conditions, device.skipped_operations});
  const NodeSelector only_here{{{.fields = {{"metadata.name", "In", {node.name}}}}}};
  if (!device.node.empty() || device.binds_to_node) allocation.nodes = only_here;
  if (!device.nodes || allocation.nodes == only_here) return;
  // A slice's selector has one term.
  NodeSelectorTerm& all =
      (allocation.nodes ? *allocation.nodes : allocation.nodes.emplace(NodeSelector{{{}}}))
          .terms[0];
  for (const auto list : {&NodeSelectorTerm::labels, &NodeSelectorTerm::fields}) {
    for (const Requirement& requirement : device.nodes->terms[0].*list) {
      if (std::ranges::count(all.*list, requirement) == 0) (all.*list).push_back(requirement);
    }
  }
}

// Without the parts for alternatives that were not chosen.
void add_config(const std::vector<DeviceConfig>& all, DeviceAllocation& allocation) {
  const auto is_chosen = [&](const std::string& name) {
    return std::ranges::any_of(allocation.grants, [&](const DeviceGrant& grant) {
      return grant.request == name || grant.request.starts_with(name + '/');
    });
  };
  std::ranges::copy_if(all, std::back_inserter(allocation.config), [&](const DeviceConfig& config) {
    return config.requests.empty() || std::ranges::any_of(config.requests, is_chosen);
  });
}

bool reaches(const DeviceAllocation& allocation, const Node& node) {
  return !allocation.nodes || allocation.nodes->matches(node.name, node.labels);
}

}  // namespace

// The pods whose drafts bear on one more pod, and then that one.
struct DeviceLedger::Redraft {
  std::vector<DeviceSeeker> pods;
  std::vector<std::string> keys;  // Of the drafts, in the order of the pods' claims.
  bool is_too_large = false;
};

bool DeviceLedger::is_draft(const std::string& key) const {
  const auto draft = drafts_.find(key);
  return draft != drafts_.end() && draft->second.seat >= first_open_seat_;
}

void DeviceLedger::close_drafts() {
  // The engine remembers answers that counted on them.
  if (first_open_seat_ < seats_.size() && has_counted_on_drafts_) ++switches_;
  has_counted_on_drafts_ = false;
  if (std::exchange(first_open_seat_, seats_.size()) < seats_.size()) ++draft_changes_;
}

void DeviceLedger::drop_drafts() {
  if (seats_.empty()) return;
  close_drafts();
  seats_.clear();
  seats_by_node_.clear();
  drafts_.clear();
  first_open_seat_ = 0;
  wide_drafts_ = 0;
}

DeviceLedger::Redraft DeviceLedger::redraft_for(const DeviceSeeker& pod,
                                                std::span<const std::string> joined,
                                                bool is_wide) const {
  std::set<const Node*> nodes = {pod.node};
  for (const std::string& key : joined) nodes.insert(seats_[drafts_.at(key).seat].node);
  for (size_t i = first_open_seat_; is_wide && i < seats_.size(); ++i) {
    const auto is_wide_draft = [&](const std::string& key) { return drafts_.at(key).is_wide; };
    if (std::ranges::any_of(seats_[i].keys, is_wide_draft)) nodes.insert(seats_[i].node);
    if (nodes.size() > kMostRedrafted) return {.is_too_large = true};
  }
  std::set<size_t> seats;
  for (const Node* node : nodes) {
    if (const auto own = seats_by_node_.find(node); own != seats_by_node_.end())
      seats.insert(std::ranges::lower_bound(own->second, first_open_seat_), own->second.end());
  }
  std::map<std::string_view, std::vector<const Node*>> users;
  const auto add_user = [&](const std::string& key, const Node* node) {
    if (std::ranges::count(users[key], node) == 0) users[key].push_back(node);
  };
  for (const size_t seat : seats) {
    for (const std::string& key : seats_[seat].keys) add_user(key, seats_[seat].node);
  }
  for (const std::string& key : joined) add_user(key, pod.node);

  Redraft redraft;
  for (const size_t seat : seats) {
    DeviceSeeker earlier{seats_[seat].node, {}, seats_[seat].pod->demand.required_link};
    for (const std::string& key : seats_[seat].keys) {
      const Draft& draft = drafts_.at(key);
      if (draft.seat != seat) continue;
      earlier.claims.push_back({&draft.wish, users[key]});
      redraft.keys.push_back(key);
    }
    if (!earlier.claims.empty()) redraft.pods.push_back(std::move(earlier));
  }
  redraft.pods.push_back(pod);
  redraft.is_too_large = nodes.size() > 1 && redraft.keys.size() > kMostRedrafted;
  return redraft;
}

void DeviceLedger::charge_briefly(std::span<const std::string> keys, int sign) {
  for (const std::string& key : keys) inventory.charge_briefly(*entries_[key].assumed, sign);
}

DeviceRoom DeviceLedger::room_for(const DeviceSeeker& pod, std::span<const std::string> joined,
                                  int most, bool is_wide) {
  using Verdict = DeviceRoom::Verdict;
  const bool is_reached = std::ranges::all_of(
      joined, [&](const std::string& key) { return reaches(*entries_[key].assumed, *pod.node); });
  DeviceRoom plain = is_reached ? allocator.count({&pod, 1}, most) : DeviceRoom();
  const auto own = seats_by_node_.find(pod.node);
  const bool has_drafts = own != seats_by_node_.end() && own->second.back() >= first_open_seat_;
  is_wide = is_wide && (has_drafts || wide_drafts_ > 0 || !joined.empty());
  // Across nodes it is too much work to learn only that there is room for even more.
  if (plain.pods >= (is_wide && seats_.size() > first_open_seat_ + 8 ? 1 : most) ||
      !plain.fault.empty() || (!is_wide && (!has_drafts || !is_reached)))
    return plain;

  const auto count_jointly = [&] {
    const Redraft redraft = redraft_for(pod, joined, is_wide);
    if (redraft.is_too_large) return DeviceRoom{Verdict::kGaveUp};
    if (redraft.keys.empty()) return plain;
    charge_briefly(redraft.keys, -1);
    DeviceRoom room =
        is_wide ? allocator.count_anew(redraft.pods, most) : allocator.count(redraft.pods, most);
    charge_briefly(redraft.keys, 1);
    return room;
  };
  DeviceRoom joint;
  if (is_wide) {
    std::string key = allocator.key_of({&pod, 1});
    for (const std::string& claim : joined) append_text(key, claim);
    // Whether a node reaches the devices of another's claim is not in its likeness.
    append_text(key, has_drafts || !joined.empty() ? pod.node->name : "");
    append_number(key, draft_changes_);
    append_number(key, -most);
    joint = allocator.remember(key, count_jointly);
  } else {
    joint = count_jointly();
  }
  if (plain.pods > 0 && joint.pods <= plain.pods) return plain;
  has_counted_on_drafts_ = has_counted_on_drafts_ || joint != plain;
  return joint;
}

void DeviceLedger::set_assumed(const std::string& key, DeviceAllocation allocation) {
  Entry& entry = entries_[key];
  const bool was_charged = entry.charged != nullptr;
  uncharge(entry, nullptr);
  entry.assumed = std::move(allocation);
  if (was_charged) update(key, nullptr);
  const auto is_wide = [&](const DeviceGrant& grant) {
    const PublishedDevice* published = inventory.find(grant);
    return published != nullptr && published->is_wide;
  };
  Draft& draft = drafts_.at(key);
  wide_drafts_ -= draft.is_wide ? 1 : 0;
  draft.is_wide = std::ranges::any_of(entry.assumed->grants, is_wide);
  wide_drafts_ += draft.is_wide ? 1 : 0;
}

void DeviceLedger::adopt(const DevicePicks& picks, std::span<const DeviceSeeker> pods,
                         std::span<const std::string> keys) {
  std::vector<const Node*> nodes;
  for (const DeviceSeeker& pod : pods) nodes.insert(nodes.end(), pod.claims.size(), pod.node);
  std::vector<DeviceAllocation> allocations(keys.size());
  std::set<std::pair<size_t, const DeviceWish::Choice*>> configured;
  for (const DevicePick& pick : picks) {
    DeviceAllocation& allocation = allocations[pick.claim];
    add_grant(pick, *nodes[pick.claim], allocation);
    if (!configured.emplace(pick.claim, pick.choice).second) continue;
    for (const DeviceConfig& config : inventory.find_class(pick.choice->device_class)->config)
      allocation.config.push_back({{pick.choice->name}, config.opaque_json, true});
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (const auto& claim = entries_[keys[i]].object) add_config(claim->config, allocations[i]);
    set_assumed(keys[i], std::move(allocations[i]));
  }
}

void DeviceLedger::assume(const Pod& pod, const NodeState& state,
                          const std::vector<std::string>& keys) {
  const Node& node = state.node();
  const DeviceWish extended = extended_wish(pod, &node);
  DeviceSeeker seeker{&node, {}, pod.demand.required_link};
  std::vector<std::string> open;
  std::vector<std::string> joined;
  bool is_reached = true;
  for (const std::string& key : keys) {
    const Entry& entry = entries_[key];
    if (is_draft(key)) {
      joined.push_back(key);
      is_reached = is_reached && reaches(*entry.assumed, node);
    }
    if (entry.allocation() != nullptr || (!entry.object && key != extended_key(pod))) continue;
    open.push_back(key);
    seeker.claims.push_back({entry.object ? &entry.object->wish : &extended, {&node}});
  }
  if (open.empty() && joined.empty()) return;

  Redraft redraft{{seeker}};
  std::optional<DevicePicks> picks;
  if (is_reached && open.empty()) picks.emplace();
  if (is_reached && !picks && allocator.count(redraft.pods, 1).pods > 0)
    picks = allocator.allocate(redraft.pods, waste ? waste(pod, state) : nullptr);
  if (!picks) {
    redraft = redraft_for(seeker, joined, true);
    // A pod that takes no wide device need not wait for all that do.
    if (redraft.is_too_large && joined.empty()) redraft = redraft_for(seeker, joined, false);
    if (redraft.is_too_large) return;
    charge_briefly(redraft.keys, -1);
    picks = allocator.allocate_anew(redraft.pods, nullptr);
    charge_briefly(redraft.keys, 1);
  }
  if (!picks) return;

  DraftSeat seat{&pod, &node, joined};
  for (const std::string& key : redraft.keys)
    seat.replaced.emplace_back(key, *entries_[key].assumed);
  for (size_t i = 0; i < open.size(); ++i) {
    drafts_[open[i]] = {*seeker.claims[i].wish, seats_.size()};
    seat.keys.push_back(open[i]);
    redraft.keys.push_back(open[i]);
  }
  adopt(*picks, redraft.pods, redraft.keys);
  seats_by_node_[&node].push_back(seats_.size());
  seats_.push_back(std::move(seat));
  ++draft_changes_;
}

// Puts back the drafts that the pod's coming has replaced.
void DeviceLedger::unassume(const Pod& pod, const NodeState& node) {
  const auto own = seats_by_node_.find(&node.node());
  if (own == seats_by_node_.end() ||
      std::ranges::none_of(own->second, [&](size_t seat) { return seats_[seat].pod == &pod; }))
    return;
  // If this is no rollback, the other seats are there to stay.
  if (seats_.back().pod != &pod || away_.contains(&pod)) return drop_drafts();
  DraftSeat seat = std::move(seats_.back());
  seats_.pop_back();
  for (auto& [key, allocation] : seat.replaced) set_assumed(key, std::move(allocation));
  for (const std::string& key : seat.keys) {
    const auto draft = drafts_.find(key);
    if (draft->second.seat != seats_.size()) continue;
    wide_drafts_ -= draft->second.is_wide ? 1 : 0;
    drafts_.erase(draft);
  }
  own->second.pop_back();
  if (own->second.empty()) seats_by_node_.erase(own);
  first_open_seat_ = std::min(first_open_seat_, seats_.size());
  ++draft_changes_;
}

}  // namespace platoon
