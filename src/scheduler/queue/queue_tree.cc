// Which queues there are, and which of them takes a pod.
#include "scheduler/queue/queue_tree.h"

#include <algorithm>

namespace platoon {
namespace {

bool lists(const Queue& queue, const std::string& ns) {
  return std::ranges::count(queue.spec.namespaces, ns) > 0;
}

// No queue from it up lists other namespaces only.
bool is_open_to(const Queue& queue, const std::string& ns) {
  return (queue.spec.namespaces.empty() || lists(queue, ns)) &&
         (queue.parent == nullptr || is_open_to(*queue.parent, ns));
}

bool belongs_to(const Queue& queue, const std::string& ns) {
  return lists(queue, ns) || (queue.parent != nullptr && belongs_to(*queue.parent, ns));
}

void close(Queue& queue) {
  queue = {.spec = {.name = queue.spec.name},
           .past_use = queue.past_use,
           .gpu_seconds = queue.gpu_seconds};
}

}  // namespace

QueueTree::QueueTree() = default;
QueueTree::~QueueTree() = default;

void QueueTree::attach(const Cluster& cluster, const PodCache& pods, const RunTimes& run_times) {
  run_times_ = &run_times;
  cluster_ = &cluster;
  pods_ = &pods;
  keys_ = std::make_unique<QuotaKeys>(cluster);
}

void QueueTree::configure(const Policy& policy) {
  is_outdated_ = is_outdated_ || policy.queues != policy_.queues;
  policy_ = policy;
}

bool QueueTree::observe(const ObjectChange& change) {
  if (!change.is<QueueSpec>()) return false;
  const auto spec = change.as<QueueSpec>();
  const auto known = objects_.find(change.key);
  if (known == objects_.end() ? !spec : spec && known->second == *spec) return false;
  is_outdated_ = true;
  objects_.erase(change.key);
  if (spec) objects_[change.key] = *spec;
  return false;
}

// Of two with one name the first counts, so the configuration wins.
std::vector<QueueSpec> QueueTree::specs() const {
  std::vector<QueueSpec> specs;
  std::set<std::string> names;
  const auto add = [&](const QueueSpec& spec) {
    if (names.insert(spec.name).second) specs.push_back(spec);
  };
  std::ranges::for_each(policy_.queues, add);
  for (const auto& [key, spec] : objects_) add(spec);
  for (const auto& [key, spec] : objects_) {
    std::string parent;
    for (const auto& [name, weight] : spec.ancestors) {
      add({name, parent, weight});
      parent = name;
    }
  }
  return specs;
}

bool QueueTree::rebuild() {
  if (!is_outdated_ && keys_->size() < renew_keys_at_) return false;
  is_outdated_ = false;
  keys_ = std::make_unique<QuotaKeys>(*cluster_);
  is_shared_.clear();
  is_capacity_stale_ = true;
  is_active_ = !policy_.queues.empty() || !objects_.empty();
  has_max_runtimes_ = false;
  has_movable_queues_ = false;
  all_.clear();
  leaves_.clear();
  by_namespace_.clear();
  confined_.clear();
  rules_.reset();
  steering_.reset();
  open_queues();
  link_queues();
  complete(root_);
  settle_guarantee(root_);
  std::ranges::copy_if(all_, std::back_inserter(confined_), [](const Queue* queue) {
    return queue->has_pool() || !queue->guaranteed_parts.empty();
  });
  recount();
  // The pods that wait are counted when they are admitted.
  for (const auto& pod : pods_->pods()) {
    if (is_active_ && pod->node == kNoNode) keys_->charges_of(*pod);
  }
  renew_keys_at_ = 2 * keys_->size() + 64;
  return true;
}

void QueueTree::open_queues() {
  root_ = {.exists = true};
  for (auto& [name, queue] : queues_) close(queue);
  for (auto& [name, queue] : direct_children_) close(queue);
  if (!is_active_) return;
  for (QueueSpec& spec : specs()) {
    Queue& queue = queues_[spec.name];
    queue.spec = std::move(spec);
    queue.exists = true;
  }
  Queue& fallback = queues_[std::string(QueueSpec::kDefault)];
  implicit_default_ = fallback.exists ? nullptr : &fallback;
  fallback.spec.name = QueueSpec::kDefault;
  fallback.exists = true;
}

const Queue* QueueTree::find(const std::string& name) const {
  const auto found = queues_.find(name);
  return found == queues_.end() || !found->second.exists ? nullptr : &found->second;
}

void QueueTree::link_queues() {
  for (auto& [name, queue] : queues_) {
    if (!queue.exists) continue;
    // A parent that is missing, or would close a circle, leaves it at the top.
    const Queue* named = find(queue.spec.parent);
    queue.parent =
        named == nullptr || named->is_under(&queue) ? &root_ : &queues_[queue.spec.parent];
    queue.parent->children.push_back(&queue);
  }
  for (auto& [name, queue] : queues_) {
    for (const std::string& ns : queue.spec.namespaces) {
      Queue*& chosen = by_namespace_[ns];
      if (queue.is_under(chosen)) chosen = &queue;
    }
    if (queue.children.empty()) continue;
    queue.direct = &direct_children_[name];
    queue.direct->spec = {.name = name,
                          .is_strict = queue.spec.is_strict,
                          .is_reclaimable = queue.spec.is_reclaimable,
                          .is_shortest_first = queue.spec.is_shortest_first};
    queue.direct->exists = true;
    queue.direct->parent = &queue;
    queue.children.push_back(queue.direct);
  }
}

// Gives the queues below it what they inherit.
void QueueTree::complete(Queue& queue) {
  for (Queue* child : queue.children) {
    child->depth = queue.depth + 1;
    for (const auto time :
         {&QueueSpec::min_runtime, &QueueSpec::min_runtime_before_reclaim,
          &QueueSpec::default_runtime, &QueueSpec::max_runtime, &QueueSpec::max_notice}) {
      if (!(child->spec.*time)) child->spec.*time = queue.spec.*time;
    }
    if (!child->spec.is_movable) child->spec.is_movable = queue.spec.is_movable;
    has_movable_queues_ = has_movable_queues_ || child->spec.is_movable == true;
    has_max_runtimes_ = has_max_runtimes_ || child->bounds_runtime();
    for (const auto& [name, amount] : child->spec.limit) {
      const QuotaKey key = keys_->key_of(name);
      child->limits.push_back({key, static_cast<double>(keys_->measure(key, amount))});
    }
    for (const auto& [name, amount] : child->spec.user_limit) {
      if (name == QueueSpec::kJobs) continue;
      const QuotaKey key = keys_->key_of(name);
      child->user_limits.push_back({key, static_cast<double>(keys_->measure(key, amount))});
    }
    all_.push_back(child);
    if (child->children.empty()) leaves_.push_back(child);
    complete(*child);
  }
}

// A guarantee is what the queue states, or else the sum of its children's. The jobs that run in a
// parent get what its children leave.
void QueueTree::settle_guarantee(Queue& queue) {
  const auto set = [](Queue& of, QuotaKey key, double amount) {
    of.guarantee.add(key, static_cast<__int128_t>(amount - of.guarantee[key]));
  };
  const auto cover_parts = [&](Queue& of) {
    QuotaTally parts;
    for (QuotaKey key = 0; key < keys_->size(); ++key) {
      if (keys_->is_whole(key) || of.guarantee[key] <= 0) continue;
      of.guaranteed_parts.push_back(key);
      const QuotaKey whole = (*keys_)[key].whole;
      parts.add(whole, static_cast<__int128_t>(of.guarantee[key]));
      set(of, whole, std::max(of.guarantee[whole], parts[whole]));
    }
  };
  QuotaTally below;
  for (Queue* child : queue.children) {
    if (child == queue.direct) continue;
    settle_guarantee(*child);
    below.add(child->guarantee);
  }
  queue.guarantee = below;
  for (const auto& [name, amount] : queue.spec.guaranteed) {
    const QuotaKey key = keys_->key_of(name);
    set(queue, key, static_cast<double>(keys_->measure(key, amount)));
  }
  cover_parts(queue);
  if (queue.direct == nullptr) return;
  for (QuotaKey key = 0; key < keys_->size(); ++key)
    set(*queue.direct, key, std::max(queue.guarantee[key] - below[key], 0.0));
  cover_parts(*queue.direct);
}

Queue* QueueTree::queue_for(const std::string& named, const std::string& ns) {
  if (!is_active_) return nullptr;
  const auto listed = by_namespace_.find(ns);
  const Queue* wanted = find(named);
  Queue* queue = nullptr;
  if (wanted != nullptr && is_open_to(*wanted, ns) &&
      (listed == by_namespace_.end() || belongs_to(*wanted, ns))) {
    queue = &queues_[named];
  } else {
    queue =
        listed != by_namespace_.end() ? listed->second : &queues_.find(QueueSpec::kDefault)->second;
  }
  return queue->direct != nullptr ? queue->direct : queue;
}

std::optional<Diagnosis> QueueTree::refusal(const std::string& named, const std::string& ns) const {
  if (!is_active_) return std::nullopt;
  const auto listed = by_namespace_.find(ns);
  const std::string own = listed != by_namespace_.end() ? listed->second->spec.name : "";
  const std::string name = !named.empty() ? named
                           : !own.empty() ? own
                                          : std::string(QueueSpec::kDefault);
  using Kind = cause::QueueRefusal::Kind;
  const auto refuse = [&](Kind kind) {
    return Diagnosis(WaitReason::kWaitingForQuota, cause::QueueRefusal{kind, name, ns, own});
  };
  const Queue* queue = find(name);
  if (queue == nullptr) return refuse(Kind::kUnknown);
  if (!is_open_to(*queue, ns)) return refuse(Kind::kWrongNamespace);
  if (!own.empty() && !belongs_to(*queue, ns)) return refuse(Kind::kNotOfNamespace);
  while (queue != nullptr && queue->spec.is_open) queue = queue->parent;
  if (queue == nullptr) return std::nullopt;
  return Diagnosis(WaitReason::kWaitingForQuota,
                   cause::QueueRefusal{Kind::kClosed, queue->spec.name, ns, own});
}

}  // namespace platoon
