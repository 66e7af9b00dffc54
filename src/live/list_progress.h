#pragma once

#include <optional>
#include <vector>

#include "codec/kinds.h"
#include "scheduler/event.h"

namespace platoon {

// Whether enough has been listed to schedule. An optional kind gets a short time to come, and from
// then on holds back only the jobs that may depend on it.
class ListProgress {
 public:
  // `kind` is null for pods and nodes. Returns the source's number.
  size_t add(const ObjectKind* kind);
  // Rounds are those of kube::Reflector.
  void want(size_t source, int round) { sources_[source].wanted = round; }
  void synced(size_t source, int round) { sources_[source].round = round; }

  // Nothing while scheduling has to wait. Otherwise what the engine must hear first.
  std::optional<std::vector<ObjectChange>> check(Time now);

 private:
  struct Source {
    const ObjectKind* kind;
    int round = -1;
    int wanted = 0;
    bool is_late = false;
    bool is_told = false;  // The engine has an UnlistedKind for it.

    bool is_optional() const { return kind != nullptr && kind->is_optional; }
    bool is_current() const { return round >= wanted; }
  };

  std::vector<Source> sources_;
  std::optional<Time> deadline_;
};

}  // namespace platoon
