#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/state/group.h"

namespace platoon {

// Which pods use each resource claim. One of them pays for its GPUs, so that they count once.
class ClaimUsers {
 public:
  void count(TrackedPod& pod, int sign) {
    for (const DeviceClaimUse& use : pod.device_claims) count(pod, use.claim, sign);
    // What a class's devices count for changes with the slices, as a claim's do.
    if (!pod.class_requests.empty()) count(pod, "", sign);
  }

  // The payer is the first by name of the users that are bound, or else of all users.
  bool pays(const Pod& pod, const std::string& claim) const {
    const auto found = users_.find(claim);
    const auto order = [](const Pod& one) {
      return std::tuple(one.node_name.empty(), std::string_view(one.name));
    };
    return found == users_.end() ||
           std::ranges::none_of(found->second, [&](const TrackedPod* other) {
             return other->uid != pod.uid && order(*other) < order(pod);
           });
  }

  // The users of these claims, or of all, and of those whose users have changed.
  std::vector<TrackedPod*> take_affected(std::set<std::string> claims, bool of_all) {
    claims.merge(std::exchange(reshuffled_, {}));
    for (auto entry = users_.begin(); of_all && entry != users_.end(); ++entry)
      claims.insert(entry->first);
    std::set<TrackedPod*, Group::ByName> pods;
    for (const std::string& claim : claims) {
      if (const auto found = users_.find(claim); found != users_.end())
        pods.insert(found->second.begin(), found->second.end());
    }
    return {pods.begin(), pods.end()};
  }

 private:
  void count(TrackedPod& pod, const std::string& claim, int sign) {
    const auto entry = users_.try_emplace(pod.ns + '/' + claim).first;
    if (sign > 0) {
      entry->second.insert(&pod);
    } else {
      entry->second.erase(&pod);
    }
    if (entry->second.empty()) {
      users_.erase(entry);
    } else if (entry->second.size() > (sign > 0 ? 1 : 0) && !claim.empty()) {
      reshuffled_.insert(entry->first);
    }
  }

  std::map<std::string, std::set<TrackedPod*>> users_;
  std::set<std::string> reshuffled_;
};

}  // namespace platoon
