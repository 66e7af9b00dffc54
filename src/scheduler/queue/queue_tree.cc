// The tree of queues, who is charged where, and their limits. Shares are in queue_shares.cc.
#include "scheduler/queue/queue_tree.h"

#include <absl/hash/hash.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "scheduler/queue/quota.h"

namespace platoon {
namespace {

bool takes(const Queue& queue, const std::string& ns) {
  for (const Queue* at = &queue; at != nullptr; at = at->parent) {
    if (!at->spec.namespaces.empty() && std::ranges::count(at->spec.namespaces, ns) == 0)
      return false;
  }
  return true;
}

std::string_view resource_of(std::string_view key) { return key.substr(0, key.find('@')); }

// A limit that the pods of an attempt could reach.
struct Ceiling {
  const Queue* queue;
  std::string key;
  int64_t limit;
  int64_t request;

  bool is_reached() const { return amount_in(queue->used, key) > limit - request; }
  auto operator<=>(const Ceiling&) const = default;
};

class UnderCeilings final : public Constraint {
 public:
  explicit UnderCeilings(std::vector<Ceiling> ceilings)
      : Constraint({.affects_peers = true}), ceilings_(std::move(ceilings)) {}

  Fit filter(const NodeState& node) const override {
    return reached(node) == nullptr ? Fit::yes() : Fit::no();
  }
  std::string rejection(const NodeState& node) const override {
    return fmt::format("node(s) would exceed the limit of {} of the queue {}", reached(node)->key,
                       reached(node)->queue->spec.name);
  }
  uint64_t epoch() const override {
    uint64_t bits = 0;
    for (const Ceiling& ceiling : ceilings_) bits = 3 * bits + (ceiling.is_reached() ? 1 : 0);
    return bits;
  }

 private:
  const Ceiling* reached(const NodeState& node) const {
    for (const Ceiling& ceiling : ceilings_) {
      const size_t at = ceiling.key.find('@');
      const bool applies = at == std::string::npos ||
                           node.node().gpu_model == std::string_view(ceiling.key).substr(at + 1);
      if (applies && ceiling.is_reached()) return &ceiling;
    }
    return nullptr;
  }

  std::vector<Ceiling> ceilings_;
};

}  // namespace

struct QueueTree::Limits : RulePool<std::vector<Ceiling>, UnderCeilings> {};

QueueTree::QueueTree(std::vector<std::string> gpu_resources)
    : gpu_resources_(std::move(gpu_resources)), limits_(std::make_unique<Limits>()) {}
QueueTree::~QueueTree() = default;

void QueueTree::configure(const Policy& policy) {
  is_outdated_ = is_outdated_ || policy.queues != policy_.queues;
  policy_ = policy;
}

bool QueueTree::observe(const ObjectChange& change) {
  if (!change.is<QueueSpec>()) return false;
  if (const auto spec = change.as<QueueSpec>()) {
    is_outdated_ = std::exchange(objects_[change.key], *spec) != *spec || is_outdated_;
  } else {
    is_outdated_ = objects_.erase(change.key) > 0 || is_outdated_;
  }
  return false;
}

void QueueTree::link_queues() {
  for (const auto& [name, queue] : queues_) {
    if (!queue->exists) continue;
    // A parent that is missing, or would close a circle, leaves it at the top.
    const auto parent = queues_.find(queue->spec.parent);
    const Queue* above =
        parent == queues_.end() || !parent->second->exists ? queue.get() : parent->second.get();
    while (above != nullptr && above != queue.get()) above = above->parent;
    if (above == nullptr) queue->parent = parent->second.get();
    for (const Quota* quota : {&queue->spec.guaranteed, &queue->spec.limit}) {
      for (const auto& [key, amount] : *quota) has_models_ = has_models_ || resource_of(key) != key;
    }
  }
  for (const auto& [name, queue] : queues_) {
    for (const std::string& ns : queue->spec.namespaces) {
      Queue*& chosen = by_namespace_[ns];
      const Queue* above = queue.get();
      while (above != nullptr && above != chosen) above = above->parent;
      if (above == chosen) chosen = queue.get();
    }
  }
}

bool QueueTree::rebuild(const Cluster& cluster) {
  if (!std::exchange(is_outdated_, false)) return false;
  for (const auto& [name, queue] : queues_) {
    *queue = {
        .spec = {.name = name}, .past_use = queue->past_use, .gpu_seconds = queue->gpu_seconds};
  }
  // Of two with one name the first counts, so the configuration wins.
  const auto open = [&](const QueueSpec& spec) -> Queue* {
    std::unique_ptr<Queue>& queue = queues_[spec.name];
    if (!queue) queue = std::make_unique<Queue>();
    if (std::exchange(queue->exists, true)) return nullptr;
    queue->spec = spec;
    return queue.get();
  };
  std::ranges::for_each(policy_.queues, open);
  for (const auto& [key, spec] : objects_) open(spec);
  for (const auto& [key, spec] : objects_) {
    std::string parent;
    for (const auto& [name, weight] : spec.ancestors)
      open({name, std::exchange(parent, name), weight});
  }
  implicit_default_ = open({.name = std::string(QueueSpec::kDefault)});
  is_active_ = !policy_.queues.empty() || !objects_.empty();
  has_models_ = false;
  by_namespace_.clear();
  link_queues();
  shared_with_default_.reset();
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    for (const Pod* pod : cluster.state(id).pods()) reserve(*pod, cluster.state(id));
  }
  return true;
}

Queue* QueueTree::queue_for(const std::string& named, const std::string& ns) {
  if (!is_active_) return nullptr;
  const auto found = queues_.find(named);
  if (found != queues_.end() && found->second->exists && takes(*found->second, ns))
    return found->second.get();
  const auto listed = by_namespace_.find(ns);
  return listed != by_namespace_.end() ? listed->second
                                       : queues_.find(QueueSpec::kDefault)->second.get();
}

std::optional<Diagnosis> QueueTree::refusal(const std::string& named, const std::string& ns) const {
  if (!is_active_) return std::nullopt;
  const auto listed = by_namespace_.find(ns);
  const std::string name = !named.empty()                  ? named
                           : listed != by_namespace_.end() ? listed->second->spec.name
                                                           : std::string(QueueSpec::kDefault);
  using Kind = cause::QueueRefusal::Kind;
  const auto refuse = [&](Kind kind) {
    return Diagnosis(WaitReason::kWaitingForQuota, cause::QueueRefusal{kind, name, ns});
  };
  const auto found = queues_.find(name);
  if (found == queues_.end() || !found->second->exists) return refuse(Kind::kUnknown);
  if (!takes(*found->second, ns)) return refuse(Kind::kWrongNamespace);
  if (!found->second->spec.is_open) return refuse(Kind::kClosed);
  return std::nullopt;
}

void QueueTree::move(TrackedPod& pod, Queue* queue, const Cluster& cluster) {
  if (pod.charged_to == queue) return;
  const bool is_charged = pod.node != kNoNode && cluster.exists(pod.node);
  if (is_charged) unreserve(pod, cluster.state(pod.node));
  pod.charged_to = queue;
  if (is_charged) reserve(pod, cluster.state(pod.node));
}

void QueueTree::charge(const TrackedPod& pod, const Node& node, int sign) const {
  if (pod.charged_to == nullptr) return;
  const std::string_view model = has_models_ ? node.gpu_model : std::string_view();
  const auto add = [&](Quota& quota) {
    add_requests(quota, pod, sign);
    for (const Resource& request : pod.demand.requests) {
      if (!model.empty() && is_extended_resource(request.name))
        add_to(quota, fmt::format("{}@{}", request.name, model), sign * request.amount);
    }
  };
  add(pod.charged_to->own);
  for (Queue* queue = pod.charged_to; queue != nullptr; queue = queue->parent) add(queue->used);
}

uint64_t QueueTree::checksum() const {
  uint64_t sum = 0;
  for (const auto& [name, queue] : queues_) {
    for (const auto& [key, amount] : queue->used) sum += absl::HashOf(name, key) * amount;
  }
  return sum;
}

std::string QueueTree::audit(const Cluster& cluster) const {
  std::map<const Queue*, Quota> used;
  for (NodeId id = 0; id < cluster.id_limit(); ++id) {
    if (!cluster.exists(id)) continue;
    for (const Pod* pod : cluster.state(id).pods()) {
      for (const Queue* queue = tracked(*pod).charged_to; queue != nullptr; queue = queue->parent)
        add_requests(used[queue], *pod);
    }
  }
  for (const auto& [name, queue] : queues_) {
    for (const Quota* keys : {&used[queue.get()], &queue->used}) {
      for (const auto& [key, amount] : *keys) {
        if (resource_of(key) == key &&
            amount_in(used[queue.get()], key) != amount_in(queue->used, key))
          return "the queue " + name + " miscounts " + key;
      }
    }
  }
  return "";
}

std::map<std::string, QueueTree::History> QueueTree::history() const {
  std::map<std::string, History> all;
  for (const auto& [name, queue] : queues_) all[name] = {queue->past_use, queue->gpu_seconds};
  return all;
}

void QueueTree::restore(const std::map<std::string, History>& history) {
  for (const auto& [name, queue] : queues_) {
    const auto found = history.find(name);
    if (found == history.end()) continue;
    queue->past_use = found->second.past_use;
    queue->gpu_seconds = found->second.gpu_seconds;
  }
}

void QueueTree::count_node(const Node& node, int sign) {
  const std::string& model = node.gpu_model;
  for (const Resource& resource : node.allocatable) {
    if (std::ranges::count(node.served_resources, resource.name) > 0 && resource.name == kNvidiaGpu)
      continue;
    if (resource.name == kDeviceGpus) add_to(totals_, kNvidiaGpu, 0);
    add_to(totals_, resource.name, sign * resource.amount);
    if (!model.empty() && is_extended_resource(resource.name))
      add_to(totals_, fmt::format("{}@{}", resource.name, model), sign * resource.amount);
  }
  shared_with_default_.reset();
}

std::optional<Diagnosis> QueueTree::why_not(const Group& group) const {
  std::optional<Quota> need;
  for (const Queue* queue = group.queue; queue != nullptr; queue = queue->parent) {
    for (const auto& [name, limit] : queue->spec.limit) {
      if (!need) need = next_need(group);
      const int64_t wanted = amount_in(*need, name);
      const int64_t used = amount_in(queue->used, name);
      if (wanted == 0 || used + wanted <= limit) continue;
      return Diagnosis(WaitReason::kWaitingForQuota,
                       cause::QueueLimit{queue->spec.name, name, static_cast<double>(limit),
                                         static_cast<double>(used), static_cast<double>(wanted)});
    }
  }
  return std::nullopt;
}

// why_not() covers a minimum. This stops the members beyond it, and steers by GPU model.
Constraints QueueTree::constrain(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  if (!is_active_ || pods.empty()) return {};
  Quota all;
  std::vector<Ceiling> near;
  for (const Queue* queue = tracked(*pods[0]).charged_to; queue != nullptr; queue = queue->parent) {
    for (const auto& [key, limit] : queue->spec.limit) {
      if (all.empty())
        std::ranges::for_each(pods, [&](const Pod* pod) { add_requests(all, *pod); });
      const Group* group = tracked(*pods[0]).group;
      const bool is_covered = resource_of(key) == key && group != nullptr &&
                              std::ssize(pods) == group->admission.missing;
      if (!is_covered && amount_in(queue->used, key) + amount_in(all, resource_of(key)) > limit)
        near.push_back({queue, key, limit});
    }
  }
  return for_each_pod<Constraints>(pods, [&](const Pod& pod) {
    std::vector<Ceiling> own = near;
    Quota one;
    if (!own.empty()) add_requests(one, pod);
    for (Ceiling& ceiling : own) ceiling.request = amount_in(one, resource_of(ceiling.key));
    std::erase_if(own, [](const Ceiling& ceiling) { return ceiling.request == 0; });
    return own.empty() ? nullptr : limits_->get(own);
  });
}

}  // namespace platoon
