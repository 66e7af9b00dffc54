#pragma once

// The stages of the pipeline. A plugin derives from those that it needs:
//
//   group -> filter -> score -> reserve -> permit -> (bind, by the driver)
//
// All calls come from one thread. A plugin does no I/O and reads no clock, so that a simulation
// gives what the live cluster would. Arguments are borrowed for the one call.

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/pod.h"
#include "model/pod_group.h"
#include "model/time.h"
#include "scheduler/gang_spec.h"
#include "scheduler/node_state.h"
#include "scheduler/plan.h"
#include "scheduler/shape.h"
#include "scheduler/wait_reason.h"

namespace platoon {

class Cluster;

class Plugin {
 public:
  virtual ~Plugin() = default;

  // The keys of the pod labels and annotations that this plugin reads from a Shape.
  virtual std::vector<std::string> pod_labels() const { return {}; }
  virtual std::vector<std::string> pod_annotations() const { return {}; }
};

// What invalidates a cached result, besides a change of shape.
enum class DependsOn {
  kNodeObject,  // Only NodeState::node(): labels, taints and the like.
  kNodePods,    // The node's pods as well.
};

// A filter's answer: how many more pods of a shape a node takes.
struct Fit {
  static constexpr int kAnyNumber = std::numeric_limits<int>::max();

  static Fit yes() { return {kAnyNumber}; }
  static Fit no() { return {0}; }

  // May be too high, since the filter is asked again after each pod. The exact number lets gangs
  // take the fewest nodes.
  int pods = 0;
};

// A hard rule. Adding a pod to a node must never turn a no into a yes.
class FilterPlugin : public virtual Plugin {
 public:
  virtual DependsOn filter_depends_on() const { return DependsOn::kNodePods; }
  // These two speed up a filter that depends on the Node object. If it ignores how much a pod asks
  // for, many shapes share its answers. If it names hosts, it must say no to all others.
  virtual bool reads_requests() const { return true; }
  virtual std::optional<Hosts> only_hosts(const Shape& /*shape*/) const { return std::nullopt; }

  virtual Fit filter(const Shape& shape, const NodeState& node) const = 0;
  // Why filter() said no, to follow a count: "node(s) were unschedulable". Nodes with the
  // same text are counted together.
  virtual std::string rejection(const Shape& shape, const NodeState& node) const = 0;
};

inline constexpr int kMaxScore = 100;

// A preference. The node with the highest weighted sum wins.
class ScorePlugin : public virtual Plugin {
 public:
  // From 0 to kMaxScore, for a node that passes every filter.
  virtual int score(const Shape& shape, const NodeState& node) const = 0;
};

// Keeps a tally of the pods that use nodes, whether bound, held or only tried. Every reserve() is
// followed by one unreserve(), at once if a tentative placement is undone. Neither can fail.
// Filters and scores may read the tally of the node that they are asked about.
class ReservePlugin : public virtual Plugin {
 public:
  virtual void reserve(const Pod& pod, const NodeState& node) = 0;
  virtual void unreserve(const Pod& pod, const NodeState& node) = 0;

  // These two serve the invariant checker, which calls them often, so they should take linear time.
  // A hash of the tally, whatever the order of the calls and the state of any cache. It is equal
  // again once a change is undone.
  virtual uint64_t checksum() const { return 0; }
  // Recounts the tally from the pods on the nodes that exist. Returns the first difference in
  // words, or nothing.
  virtual std::string audit(const Cluster& /*cluster*/) const { return ""; }
};

// A member and the node that is reserved for it.
struct Seat {
  const Pod* pod;
  const NodeState* node;
};

struct Verdict {
  enum class Kind {
    kAllow,
    kWait,    // Hold the nodes and ask again in every cycle, until the group's permit timeout.
    kReject,  // Release the nodes and try again after a back-off.
  };

  static Verdict allow() { return {Kind::kAllow, ""}; }
  static Verdict wait(std::string why) { return {Kind::kWait, std::move(why)}; }
  static Verdict reject(std::string why) { return {Kind::kReject, std::move(why)}; }

  Kind kind;
  std::string message;
  // For kWait: what must be written for the wait to end, and how long it may last if the group
  // does not say.
  std::vector<Preparation> preparations;
  std::optional<Duration> timeout;
  // The wait cannot end unless nodes are held, so the group may hold them again after a timeout.
  bool needs_seats = false;
};

// Has the last word on a whole group, before any member is bound.
class PermitPlugin : public virtual Plugin {
 public:
  virtual Verdict permit(std::span<const Seat> seats, Time now) const = 0;
};

// Which group a pod belongs to, within its namespace.
struct Membership {
  std::string id;            // Equal for all members, and for no other pod.
  std::string name;          // As people know the group.
  std::string pod_group;     // The key of the group object that it needs, if any.
  bool is_inferred = false;  // No mark has asked for it.

  auto operator<=>(const Membership&) const = default;
};

// Finds a PodGroup, Workload, PriorityClass, TopologyAliases or KindAccess. Whoever asks for one is
// asked again when it changes.
struct ObjectLookup {
  std::function<const void*(std::string_view kind, const std::string& key)> look_up;

  // Null if there is none.
  template <class T>
  const T* find(const std::string& key) const {
    return static_cast<const T*>(look_up(T::kKind, key));
  }
};

// A group's pods. Failed and terminating ones are left out.
struct Members {
  const Membership* membership = nullptr;
  std::vector<const Pod*> ready;    // Could be placed now.
  std::vector<const Pod*> blocked;  // Gated or unsupported.
  std::vector<const Pod*> placed;   // Bound, or being bound.
  std::vector<const Pod*> succeeded;
  ObjectLookup objects;
  std::function<int(std::string_view)> nodes_with;  // How many nodes have a label key.
  // Whether another gang of the namespace, by its Membership::id, exists and has yet to start.
  std::function<bool(const std::string& id)> is_waiting;

  template <class T>
  const T* find(const std::string& key) const {
    return objects.find<T>(key);
  }
};

// What a GroupPlugin says of a gang. Only `minimum` must be set.
struct Admission {
  int minimum = 1;
  // How many ready members must be placed together; 0 once the minimum is met. The engine raises it
  // to `minimum` less `started`. With subgroups, it works both `minimum` and `missing` out anew.
  int missing = 0;
  int started = 0;    // Placed or succeeded. The engine raises it to the number of placed members.
  int collected = 0;  // Of those, how many have no pod any more.
  // Set if the group may not be tried yet. The engine sets it too, if too few members are ready.
  std::optional<Diagnosis> wait;
  std::optional<Duration> permit_timeout;
  // The root holds every ready and placed member. If it has none, the engine adds them, by name.
  GangSpec whole;

  // What the group's object says, if it has one.
  std::optional<Time> created;
  std::string queue;
  int32_t priority = std::numeric_limits<int32_t>::min();
  bool is_protected = false;
  bool goes_whole = false;  // No member may be evicted alone.
  bool never_preempts = false;
  Duration preemption_delay{};  // How long it waits before it evicts others.
  bool may_roll_back = true;
  std::string owner;  // The key of the Workload that would start the gang again, if that is known.
  int spares = 0;     // For how many more members it wants room at hand.
  bool is_starting = false;  // Its first members have started, and the late ones have yet to.
  bool is_updating = false;  // A rolling update is replacing its members.
  bool is_evicted_at_a_cost = false;  // Its controller counts an eviction as a failure.
  // Far above its minimum, a member that ends or starts changes only `started`. The engine then
  // keeps count of a large gang itself, and asks the plugin again within a minute.
  bool is_elastic = false;
};

// Forms groups. Without one in the profile, every pod is a group of its own.
class GroupPlugin : public virtual Plugin {
 public:
  // Nothing for a lone pod.
  virtual std::optional<Membership> membership(const Pod& pod) const = 0;
  // The same for a pod that platoon schedules. It may go by the pod's owners, and give the pod
  // their marks with inherit() of model/marks/reading.h.
  virtual std::optional<Membership> adopt(Pod& pod, const ObjectLookup& /*objects*/) const {
    return membership(pod);
  }
  virtual Admission admit(const Members& members) const = 0;
  // Placeholders for the members that can only appear once the ready ones have started. They are
  // then admitted as ready, and room is held for them.
  virtual std::vector<Pod> foresee(const Members& /*members*/) const { return {}; }
};

// Says which pods may be evicted. Without one in the profile, its pods evict none.
class PreemptionPlugin : public virtual Plugin {
 public:
  // The lowest priority of Kubernetes' own classes.
  static constexpr int32_t kSystemCritical = 2'000'000'000;

  // `is_own`: platoon has placed it.
  virtual bool may_evict(const Pod& victim, bool is_own) const = 0;
  virtual Duration min_runtime() const = 0;
};

// The node labels that say where a node is in the network.
struct Levels {
  std::vector<std::string> keys;  // Widest first.
  // Keys whose position among `keys` is worked out from the nodes.
  std::vector<std::string> unordered_keys;

  bool operator==(const Levels&) const = default;
};

// Knows the network. Without one in the profile, all nodes are equally close.
class NetworkPlugin : public virtual Plugin {
 public:
  // `nodes_with` says how many nodes have a label key.
  virtual Levels levels(const std::function<int(std::string_view)>& nodes_with) const = 0;
  // A phrase about the links within the members' nodes, such as "weakest link NV2". May be empty.
  virtual std::string describe_links(std::span<const Seat> seats) const = 0;
};

}  // namespace platoon
