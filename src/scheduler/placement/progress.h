#pragma once

#include <any>
#include <map>
#include <span>
#include <vector>

#include "scheduler/placement/layout.h"

namespace platoon {

// A search that has used up its slice throws this. The turn's transaction undoes what it tried, and
// the engine holds the room that it has chosen until its next slice.
struct Pause {
  std::vector<PodOnNode> chosen;
};

// What the searches of one turn keep from slice to slice. Each slice starts the turn anew, and a
// search skips what it finds here. The cluster changes in between, so it keeps no pointer to
// another group's pod, and checks what it takes up again.
class Progress {
 public:
  // `key` tells the search from the others of the turn.
  template <class T>
  T& of(uint64_t key) {
    std::any& kept = kept_[key];
    T* known = std::any_cast<T>(&kept);
    return known != nullptr ? *known : kept.emplace<T>();
  }

 private:
  std::map<uint64_t, std::any> kept_;
};

// Pauses with the layout's seats, and with likely nodes for those of `members` that have none, so
// that a gang keeps the room that it will need.
[[noreturn]] void pause_placing(Layout& layout, std::span<const Member> members);

}  // namespace platoon
