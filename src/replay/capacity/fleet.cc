#include "replay/capacity/fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "replay/racks.h"

namespace platoon {
namespace {

using Names = std::set<std::string, std::less<>>;

// What jobs and queues ask of nodes.
struct Selections {
  Names keys = {"nvidia.com/gpu.product", "amd.com/gpu.product-name",
                "cloud.google.com/gke-accelerator"};
  Names hosts;

  void add(const NodeSelector& selector) {
    for (const NodeSelectorTerm& term : selector.terms) {
      for (const Requirement& requirement : term.labels) keys.insert(requirement.key);
    }
    if (const std::optional<Hosts> only = selector.only_hosts())
      hosts.insert(only->begin(), only->end());
  }
};

Selections selections_of(const Scenario& scenario, const Policy& policy) {
  Selections found;
  for (const JobMember& member : scenario.members) {
    const Demand& demand = member.pod->demand;
    if (demand.required_node_affinity) found.add(*demand.required_node_affinity);
    for (const auto& [key, value] : demand.node_selector.entries()) {
      found.keys.emplace(key);
      if (key == kHostname) found.hosts.emplace(value);
    }
  }
  for (const QueueSpec& queue : policy.queues) {
    if (queue.nodes) found.add(*queue.nodes);
  }
  found.keys.erase(std::string(kHostname));
  return found;
}

struct NodeLife {
  const Node* node;  // When it had the most GPUs: a new node shows none until its driver runs.
  int gpus;
  Time joins;
  Time leaves = Time::max();
};

// In the order in which they join.
std::vector<NodeLife> gpu_node_lives(const Scenario& scenario) {
  std::vector<NodeLife> lives;
  std::map<std::string_view, size_t> known;
  const auto see = [&](const Node& node, Time time) {
    const int gpus = gpus_in(node.allocatable, scenario.gpu_resources);
    const auto [entry, is_new] = known.try_emplace(node.name, lives.size());
    if (is_new) lives.push_back({&node, gpus, time});
    NodeLife& life = lives[entry->second];
    if (gpus > life.gpus) life = {&node, gpus, life.joins};
    life.leaves = Time::max();
  };
  for (const Node& node : scenario.nodes) see(node, scenario.begin);
  for (const auto& [time, event] : scenario.changes) {
    if (const auto* node = std::get_if<Node>(&event)) see(*node, time);
    const auto* deleted = std::get_if<NodeDeleted>(&event);
    if (deleted != nullptr && known.contains(deleted->name))
      lives[known[deleted->name]].leaves = time;
  }
  std::erase_if(lives, [](const NodeLife& life) { return life.gpus == 0; });
  return lives;
}

struct NodeCopy {
  std::string name;
  int round;  // The copies of one round share their racks.
};

// Rewrites a scenario so that some nodes are gone and others have copies.
class Resizer {
 public:
  Names gone;
  std::map<std::string, std::vector<NodeCopy>, std::less<>> copies;  // By their original.

  Scenario apply(const Scenario& from, std::span<const std::string> network_labels) {
    network_labels_ = network_labels;
    Scenario to = from;
    displace_jobs(to);
    std::erase_if(to.nodes, [&](const Node& node) { return gone.contains(node.name); });
    // Each copy stands behind the node after which it is named, so racks are laid as over a list.
    std::map<std::string, Node> made;
    for (const Node& node : from.nodes) {
      for (const NodeCopy& copy : copies_of(node.name)) made[copy.name] = copied(node, copy);
    }
    std::vector<Node> nodes;
    for (Node& node : to.nodes) {
      const std::string prefix = node.name + '+';
      nodes.push_back(std::move(node));
      for (auto at = made.lower_bound(prefix); at != made.end() && at->first.starts_with(prefix);
           at = made.erase(at))
        nodes.push_back(std::move(at->second));
    }
    for (auto& [name, node] : made) nodes.push_back(std::move(node));
    to.nodes = std::move(nodes);

    to.changes.clear();
    for (const auto& [time, event] : from.changes) {
      const std::string node = node_of(event);
      if (gone.contains(node)) continue;
      to.changes.push_back({time, without_lost_devices(event)});
      for (const NodeCopy& copy : copies_of(node))
        to.changes.push_back({time, copied_event(event, copy)});
    }
    for (const NodeOutage& outage : std::exchange(to.outages, {})) {
      if (!gone.contains(outage.node)) to.outages.push_back(outage);
      for (const NodeCopy& copy : copies_of(outage.node))
        to.outages.push_back({outage.time, copy.name, outage.is_down});
    }
    return to;
  }

 private:
  std::span<const NodeCopy> copies_of(std::string_view node) const {
    const auto found = copies.find(node);
    return found == copies.end() ? std::span<const NodeCopy>() : found->second;
  }

  void displace_jobs(Scenario& scenario) {
    for (const ScenarioJob& job : scenario.jobs) {
      const auto members = std::span(scenario.members).subspan(job.first_member, job.members);
      if (std::ranges::none_of(members,
                               [&](const JobMember& own) { return gone.contains(own.first_node); }))
        continue;
      for (JobMember& member : members) {
        if (std::exchange(member.first_node, "").empty()) continue;
        if (member.duration) *member.duration -= member.head_start;
        member.head_start = {};
        Pod pod = *member.pod;
        pod.terminating = false;
        displaced_.insert(pod.uid);
        member.pod = std::make_shared<const Pod>(std::move(pod));
      }
    }
  }

  // A displaced pod's claims would tie it to where it was.
  Event without_lost_devices(const Event& event) const {
    const auto* change = std::get_if<ObjectChange>(&event);
    const auto claim = change != nullptr ? change->as<DeviceClaim>() : nullptr;
    const auto is_displaced = [&](const DeviceConsumer& pod) {
      return displaced_.contains(pod.uid);
    };
    if (!claim || std::ranges::none_of(claim->consumers, is_displaced)) return event;
    DeviceClaim freed = *claim;
    std::erase_if(freed.consumers, is_displaced);
    if (freed.consumers.empty()) freed.allocation.reset();
    return ObjectChange::of(change->key, std::move(freed));
  }

  // Empty if the event belongs to no one node. A deletion does not say, so this must see them all.
  std::string node_of(const Event& event) {
    if (const auto* node = std::get_if<Node>(&event)) return node->name;
    if (const auto* deleted = std::get_if<NodeDeleted>(&event)) return deleted->name;
    if (const auto* pod = std::get_if<Pod>(&event)) return pod_nodes_[pod->uid] = pod->node_name;
    if (const auto* deleted = std::get_if<PodDeleted>(&event)) return pod_nodes_[deleted->uid];
    const auto* change = std::get_if<ObjectChange>(&event);
    if (change == nullptr) return "";
    if (change->is<CsiNode>() || change->is<NumaTopology>()) return change->key;
    if (const auto slice = change->as<DeviceSlice>()) slice_nodes_[change->key] = slice->node;
    return change->is<DeviceSlice>() ? slice_nodes_[change->key] : "";
  }

  Node copied(Node node, const NodeCopy& copy) const {
    node.name = copy.name;
    node.labels = node.labels.with(kHostname, copy.name);
    for (const std::string& key : network_labels_) {
      if (const auto value = node.labels.find(key))
        node.labels = node.labels.with(key, fmt::format("{}+{}", *value, copy.round));
    }
    return node;
  }

  Event copied_event(const Event& event, const NodeCopy& copy) const {
    const std::string suffix = '+' + copy.name;
    if (const auto* node = std::get_if<Node>(&event)) return copied(*node, copy);
    if (std::holds_alternative<NodeDeleted>(event)) return NodeDeleted{copy.name};
    if (const auto* deleted = std::get_if<PodDeleted>(&event))
      return PodDeleted{deleted->uid + suffix};
    if (const auto* original = std::get_if<Pod>(&event)) {
      Pod pod = *original;
      pod.uid += suffix;
      pod.name += suffix;
      pod.node_name = copy.name;
      pod.forget_made_claims();
      return pod;
    }
    ObjectChange change = std::get<ObjectChange>(event);
    change.key = change.is<DeviceSlice>() ? change.key + suffix : copy.name;
    const auto original = change.as<DeviceSlice>();
    if (!original) return change;
    DeviceSlice slice = *original;
    slice.pool += suffix;
    slice.node = copy.name;
    for (Device& device : slice.devices) {
      if (!device.node.empty()) device.node = copy.name;
    }
    return ObjectChange::of(change.key, std::move(slice));
  }

  std::span<const std::string> network_labels_;
  Names displaced_;  // The uids of pods.
  std::map<std::string, std::string> pod_nodes_;
  std::map<std::string, std::string> slice_nodes_;
};

}  // namespace

Fleet::Fleet(const Scenario& scenario, const SchedulerOptions& options, const ReplayInputs& inputs)
    : scenario_(scenario),
      network_labels_(network_labels(scenario.nodes, options)),
      nodes_per_rack_(inputs.nodes_per_rack),
      racks_per_block_(inputs.racks_per_block) {
  const Selections selections = selections_of(scenario, options.policy);
  struct Draft {
    Place place;
    int rank = 0;  // Within its kind.
    bool is_pinned = false;
  };
  std::vector<Draft> drafts;
  std::map<std::pair<int, std::map<std::string, std::string>>, size_t> kind_indexes;
  std::multimap<std::pair<size_t, Time>, size_t> vacated;  // By kind, and from when.
  for (const auto& [node, gpus, joins, leaves] : gpu_node_lives(scenario)) {
    NodeKind own{gpus};
    for (const std::string& key : selections.keys) {
      if (const auto value = node->labels.find(key)) own.labels[key] = *value;
    }
    const size_t kind = kind_indexes.try_emplace({gpus, own.labels}, kinds_.size()).first->second;
    if (kind == kinds_.size()) kinds_.push_back(std::move(own));
    size_t index = drafts.size();
    const auto free = vacated.lower_bound({kind, Time::min()});
    if (free != vacated.end() && free->first <= std::pair(kind, joins)) {
      index = vacated.extract(free).mapped();
    } else {
      drafts.push_back({{kind}, kinds_[kind].nodes++});
    }
    vacated.emplace(std::pair(kind, leaves), index);
    drafts[index].place.nodes.push_back(node->name);
    drafts[index].is_pinned |= selections.hosts.contains(node->name) ||
                               selections.hosts.contains(node->labels.find(kHostname).value_or(""));
  }
  // A pinned node uses up one of its kind's turns.
  std::ranges::stable_sort(drafts, std::greater(), &Draft::is_pinned);
  std::vector<int> ranks(kinds_.size());
  for (Draft& draft : drafts) draft.rank = ranks[draft.place.kind]++;
  std::ranges::stable_sort(drafts, {}, [&](const Draft& draft) {
    const NodeKind& kind = kinds_[draft.place.kind];
    return std::tuple(!draft.is_pinned, static_cast<double>(draft.rank) / kind.nodes, -kind.gpus);
  });
  for (Draft& draft : drafts) {
    pinned_ += draft.is_pinned ? 1 : 0;
    places_.push_back(std::move(draft.place));
  }
}

std::vector<NodeKind> Fleet::mix(int size) const {
  std::vector<NodeKind> kinds = kinds_;
  for (NodeKind& kind : kinds) kind.nodes = 0;
  for (int i = 0; i < size; ++i) ++kinds[places_[i % given()].kind].nodes;
  std::erase_if(kinds, [](const NodeKind& kind) { return kind.nodes == 0; });
  return kinds;
}

int64_t Fleet::gpus(int size) const {
  int64_t total = 0;
  for (const NodeKind& kind : mix(size)) total += int64_t{kind.nodes} * kind.gpus;
  return total;
}

Scenario Fleet::resized(int size) const {
  Resizer resizer;
  for (int i = size; i < given(); ++i)
    resizer.gone.insert(places_[i].nodes.begin(), places_[i].nodes.end());
  // Ties end on a name, so copies sort behind the last of their kind, as in a longer list.
  std::vector<std::string> last(kinds_.size());
  for (const Place& place : places_) last[place.kind] = std::max(last[place.kind], place.nodes[0]);
  int made = 0;
  for (int i = given(); i < size; ++i) {
    const Place& place = places_[i % given()];
    for (const std::string& node : place.nodes) {
      resizer.copies[node].push_back(
          {fmt::format("{}+{:06}", last[place.kind], ++made), i / given()});
    }
  }
  Scenario scenario = resizer.apply(scenario_, network_labels_);
  if (nodes_per_rack_ > 0) lay_racks(scenario.nodes, nodes_per_rack_, racks_per_block_);
  return scenario;
}

}  // namespace platoon
