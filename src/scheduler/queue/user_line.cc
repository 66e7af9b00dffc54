#include "scheduler/queue/user_line.h"

namespace platoon {

void UserLine::insert(Group& group) {
  auto& groups = by_user_[group.user].groups;
  groups.insert(&group);
  if (*groups.begin() == &group) refresh(group.user);
}

bool UserLine::erase(Group& group) {
  const auto own = by_user_.find(group.user);
  if (own == by_user_.end()) return false;
  const bool was_first = *own->second.groups.begin() == &group;
  if (own->second.groups.erase(&group) == 0) return false;
  if (was_first) refresh(group.user);
  return true;
}

void UserLine::refresh(const User* user) {
  const User* ns = user == nullptr ? nullptr : user->parent;
  OfNamespace& of_ns = by_namespace_[ns];
  if (of_ns.entered) firsts_.erase(*of_ns.entered);
  if (const auto own = by_user_.find(user); own != by_user_.end()) {
    auto& [groups, entered] = own->second;
    if (entered) of_ns.firsts.erase(*entered);
    if (groups.empty()) {
      by_user_.erase(own);
    } else {
      entered = *of_ns.firsts.insert({{0, users_->turn_of(user).second}, *groups.begin()}).first;
    }
  }
  if (of_ns.firsts.empty()) {
    by_namespace_.erase(ns);
    return;
  }
  const Group* first = of_ns.firsts.begin()->group;
  of_ns.entered = *firsts_.insert({users_->turn_of(first->user), first}).first;
}

void UserLine::refresh_all() {
  // It adds and removes no user, since each has a group.
  for (const auto& [user, own] : by_user_) refresh(user);
}

}  // namespace platoon
