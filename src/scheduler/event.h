#pragma once

// All that the engine is told. A Node, Pod or Policy stands for "this is how it is now".

#include <string>
#include <variant>

#include "model/node.h"
#include "model/object.h"
#include "model/pod.h"
#include "model/pod_group.h"
#include "model/queue_spec.h"

namespace platoon {

struct NodeDeleted {
  std::string name;
};

struct PodDeleted {
  std::string uid;
};

// A Bind that did not return success. One that did needs no event: its pod keeps the node until
// it is seen bound or deleted.
struct BindFailed {
  std::string uid;
  // The server said no, so the pod is not bound. Otherwise the write may yet take effect.
  bool refused = false;
  // For the pod's condition. Empty if the cause is a race that the pod's next event will settle.
  std::string message;
  // The refusal may be about the node, unlike that of a server which is busy or broken.
  bool blames_node = false;
  // What was refused is the allocation of one of its claims, which comes before the bind.
  bool is_about_claim = false;
};

// A victim that was not evicted after all.
struct EvictionFailed {
  std::string uid;
  bool is_at_fault = false;  // Its own eviction was refused, not that of another of its plan.
  bool was_gone = false;     // The pod no longer exists, so it does not stay either.
};

// No object: a kind that the server has, and has not listed yet. Its key is its resource's name.
struct UnlistedKind {
  static constexpr std::string_view kKind = "UnlistedKind";

  std::string_view model_kind;
  std::string_view key_prefix;
};

using Event = std::variant<Node, NodeDeleted, Pod, PodDeleted, ObjectChange, BindFailed,
                           EvictionFailed, Policy>;

}  // namespace platoon
