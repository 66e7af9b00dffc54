#include "scheduler/state/usage/users.h"

#include <algorithm>
#include <cmath>

#include "model/gpu_amount.h"

namespace platoon {
namespace {

constexpr size_t kMostRemembered = 2'500;
// In thousandths of a GPU: about a second of one GPU, at the default half-life.
constexpr double kLeastRemembered = 1e-3;

}  // namespace

User& Users::child(User& parent, const std::string& name) {
  const auto [entry, added] = parent.children.try_emplace(name);
  if (added) {
    entry->second.parent = &parent == &root_ ? nullptr : &parent;
    entry->second.as_of = now_;
    ++size_;
  }
  return entry->second;
}

User& Users::find(const Queue* queue, const std::string& ns, const std::string& name) {
  User& user = child(child(child(root_, queue == nullptr ? "" : queue->spec.name), ns), name);
  user.queue = queue;
  return user;
}

void Users::count(User& user, int64_t millis) {
  changed_.insert(&user);
  for (User* level = &user; level != nullptr; level = level->parent) {
    const bool was_busy = level->present > 0;
    level->present += millis;
    if (level->parent != nullptr && was_busy != (level->present > 0))
      level->parent->busy_children += was_busy ? -1 : 1;
    unsettled_.insert(level);
  }
}

void Users::advance(Time now) {
  if (now != now_) ++epoch_;
  now_ = now;
  for (User* user : std::exchange(unsettled_, {})) {
    user->past = past_of(*user);
    user->rate = user->present;
    user->as_of = now;
  }
}

double Users::past_of(const User& user) const {
  if (now_ <= user.as_of) return user.past;
  const double kept =
      std::exp2(-std::chrono::duration<double>(now_ - user.as_of) / policy_.half_life);
  return user.past * kept + static_cast<double>(user.rate) * (1 - kept);
}

double Users::use_of(const User& user) const {
  return static_cast<double>(user.present) + past_of(user);
}

Users::Turn Users::turn_of(const User* user) const {
  if (user == nullptr || (user->queue != nullptr && user->queue->spec.is_strict)) return {};
  if (user->queue == nullptr || !user->queue->spec.is_shortest_first)
    return {use_of(*user->parent), use_of(*user)};
  // Those with no more than an equal part count as equal, so that their jobs go by length.
  const auto excess = [&](const User& one) {
    const User& all = *one.parent;
    return std::max(use_of(one) - use_of(all) / std::max(all.busy_children + 1, 2), 0.0);
  };
  return {excess(*user->parent), excess(*user)};
}

void Users::sweep(const absl::flat_hash_set<const User*>& kept) {
  const std::vector<PastUse> heaviest = history();
  const double least = heaviest.size() < kMostRemembered
                           ? kLeastRemembered
                           : heaviest.back().amount * GpuAmount::kMillisPerGpu;
  size_ = 0;
  const auto prune = [&](User& parent, const auto& recurse) -> void {
    for (auto& [name, user] : parent.children) recurse(user, recurse);
    std::erase_if(parent.children, [&](const auto& entry) {
      const User& user = entry.second;
      const bool goes = user.children.empty() && user.present == 0 && past_of(user) <= least &&
                        !kept.contains(&user);
      if (goes) unsettled_.erase(&user);
      return goes;
    });
    size_ += parent.children.size();
  };
  prune(root_, prune);
  sweep_at_ = 2 * size_ + 1024;
  changed_.clear();
  ++epoch_;
}

// A namespace has an entry of its own, so that it keeps the use of the names that are forgotten.
std::vector<PastUse> Users::history() const {
  std::vector<PastUse> all;
  for (const auto& [queue, in_queue] : root_.children) {
    for (const auto& [ns, in_ns] : in_queue.children) {
      all.push_back({queue, ns, "", past_of(in_ns)});
      for (const auto& [name, user] : in_ns.children)
        all.push_back({queue, ns, name, past_of(user)});
    }
  }
  std::erase_if(all, [](const PastUse& one) { return one.amount < kLeastRemembered; });
  std::ranges::stable_sort(all, std::greater(), &PastUse::amount);
  all.resize(std::min(all.size(), kMostRemembered));
  for (PastUse& one : all) one.amount /= GpuAmount::kMillisPerGpu;
  return all;
}

void Users::restore(const std::vector<PastUse>& history, Time as_of) {
  ++epoch_;
  const auto add = [&](User& user, double millis) {
    user.past = past_of(user) + past_of(User{.past = millis, .as_of = as_of});
    user.as_of = now_;
  };
  for (const PastUse& one : history) {
    if (one.ns.empty()) continue;
    User& queue = child(root_, one.queue);
    User& ns = child(queue, one.ns);
    const double millis = one.amount * GpuAmount::kMillisPerGpu;
    add(one.user.empty() ? ns : child(ns, one.user), millis);
    if (one.user.empty()) add(queue, millis);
  }
}

}  // namespace platoon
