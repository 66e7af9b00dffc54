#include "scheduler/queue/lineup.h"

#include <algorithm>

#include "scheduler/queue/queue_tree.h"

namespace platoon {

void Lineup::insert(Group& group) {
  lines_.try_emplace(group.queue, users_).first->second.insert(group);
  changed_.insert(group.queue);
}

bool Lineup::erase(Group& group) {
  const auto line = lines_.find(group.queue);
  if (line == lines_.end() || !line->second.erase(group)) return false;
  if (line->second.empty()) lines_.erase(line);
  changed_.insert(group.queue);
  return true;
}

Group* Lineup::first() {
  follow_users();
  if (lines_.size() <= 1) return lines_.empty() ? nullptr : lines_.begin()->second.first();
  catch_up();
  return first_under(queues_.root());
}

Group* Lineup::first_under(const Queue& queue) {
  if (const auto line = lines_.find(&queue); line != lines_.end()) return line->second.first();
  const auto children = by_parent_.find(&queue);
  if (children == by_parent_.end() || children->second.empty()) return nullptr;
  return children->second.begin()->group;
}

void Lineup::follow_users() {
  for (const User* user : users_.take_changed()) {
    const auto line = lines_.find(user->queue);
    if (line == lines_.end()) continue;
    line->second.refresh(user);
    changed_.insert(user->queue);
  }
  if (users_epoch_ == users_.epoch()) return;
  users_epoch_ = users_.epoch();
  for (auto& [leaf, line] : lines_) {
    line.refresh_all();
    changed_.insert(leaf);
  }
}

void Lineup::catch_up() {
  for (const Queue* leaf : queues_.take_changed_leaves()) changed_.insert(leaf);
  if (epoch_ != queues_.epoch()) {
    epoch_ = queues_.epoch();
    by_parent_.clear();
    entered_.clear();
    changed_.clear();
    for (const auto& [leaf, line] : lines_) changed_.insert(leaf);
  }
  std::vector<const Queue*> paths;
  for (const Queue* leaf : std::exchange(changed_, {})) {
    for (const Queue* queue = leaf; queue != nullptr && queue->parent != nullptr;
         queue = queue->parent)
      paths.push_back(queue);
  }
  std::ranges::sort(paths, std::greater(),
                    [](const Queue* queue) { return std::pair(queue->depth, queue); });
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  // All go first, since the group of an outdated entry may be gone.
  for (const Queue* queue : paths) {
    if (const auto old = entered_.extract(queue)) by_parent_[queue->parent].erase(old.mapped());
  }
  for (const Queue* queue : paths) {
    Group* group = first_under(*queue);
    if (group == nullptr) continue;
    const Contender contender{group->order.kind != QueueKey::Kind::kHalfBound,
                              queues_.turn_of(*queue, *group), group};
    entered_[queue] = by_parent_[queue->parent].insert(contender).first;
  }
}

}  // namespace platoon
