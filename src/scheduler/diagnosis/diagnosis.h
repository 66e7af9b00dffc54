#pragma once

// Why a job waits, as data. Only diagnosis/wording.cc turns it into sentences.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/time.h"
#include "scheduler/wait_reason.h"

namespace platoon {
namespace cause {

// A plugin's own words, or those for a field that could not be read.
struct Remark {
  std::string text;
};

struct Gated {
  std::vector<std::string> gates;
};

struct MissingMembers {
  int present = 0;
  int needed = 0;
  std::string hint;  // Why the others may never come.
};

// Enough members exist, but some cannot be scheduled. `pod` is one of those, if it is known.
struct MemberNotReady {
  int ready = 0;
  int needed = 0;
  std::string pod;
  std::string gate;
  std::string unsupported;  // If it has no gate.
};

struct SubgroupShort {
  std::string name;
  int present = 0;
  int needed = 0;
  bool counts_subgroups = false;  // Otherwise it counts members.
};

struct SubgroupIncomplete {};

struct PodsFit {
  int fit = 0;  // With those that are placed.
  int needed = 0;
  int placed = 0;
  std::string domain;     // Such as "rack", if the pods must share one.
  bool is_least = false;  // More may fit.
};

struct ExtrasDoNotFit {
  int pods = 0;
};

// The search for a layout ran out of steps, so one may exist.
struct SearchLimit {
  bool is_exhausted = false;  // It has not even counted the room on each node.
};

struct TopologyRule {
  std::string key;
  std::string domain;
  int slice_size = 0;  // 0 if the rule is for all pods.
  bool is_unlabelled = false;
};

// It would fit if a role ran on several GPU models.
struct OneGpuModel {
  std::optional<std::string> model;  // Set if the role has started on one. Empty if it is unknown.
};

struct NoNodes {};

struct LargerThanCluster {
  std::string resource;
  int64_t needed = 0;
  int64_t total = 0;
};

// Something keeps one member off every node.
struct Obstacle {
  std::string pod;
  std::string text;
};

struct BeingVacated {};

// A resource that limits the room on some nodes. The figures are over the nodes that a pod may use.
struct Shortage {
  std::string resource;
  int nodes = 0;
  int64_t request = 0;
  int64_t free = 0;
  int64_t largest_node = 0;
  int nodes_with_enough = 0;
};

struct FilterRejection {
  int nodes = 0;
  std::string text;  // The filter's words. Empty for the sum of all rarer ones.
};

struct QueueRefusal {
  enum class Kind { kUnknown, kWrongNamespace, kClosed, kNotOfNamespace };
  Kind kind = Kind::kUnknown;
  std::string queue;
  std::string ns;
  std::string own_queue;  // For kNotOfNamespace, the one that lists the namespace.
};

// A part of a GPU makes for a fraction.
struct QueueLimit {
  std::string queue;
  std::string resource;
  double limit = 0;
  double used = 0;
  double needed = 0;
  std::string user;  // Set if it is the queue's limit for each user.
};

// Jobs that can never be evicted may not borrow.
struct ProtectedLimit {
  std::string queue;
  std::string resource;
  double limit = 0;
  double used = 0;
  double needed = 0;
};

struct StrictOrder {
  std::string queue;
};

struct HeldFor {
  std::string_view kind;  // A HoldKind's name.
  std::string owner;
};

struct AwaitingVictims {
  bool have_notice = false;
};

struct PreemptionFallsShort {
  int fit = 0;
  int needed = 0;
};

struct BudgetBlocked {
  std::vector<std::string> budgets;
};

// Other queues' jobs in the way, which the laws of sharing protect.
struct ReclaimRefused {
  enum class Kind { kOverShare, kAcrossResources, kWithinShare, kNotReclaimable };
  Kind kind = Kind::kOverShare;
  std::vector<std::string> queues;  // For the first two kinds, its own.
};

// Jobs that it could evict but for a protection.
struct VictimsProtected {
  enum class Kind { kMarked, kTooYoung, kTooOld };
  Kind kind = Kind::kMarked;
  std::vector<std::string> jobs;
};

// The only plans take far more GPUs than they give.
struct Outsized {
  int64_t taken_gpus = 0;
  int64_t needed_gpus = 0;
  Time evicts_at;
};

// If it preempted, it would run on borrowed GPUs, which a waiting job would take at once.
struct WouldBeReclaimed {
  std::string owner;  // That job.
};

struct VictimSearchLimit {};

struct EvictionsOff {};

// Enough GPUs are free for it, and yet these jobs are not moved.
struct NoMove {
  enum class Kind {
    kTooDear,
    kSearchLimit,
    kProtected,
    kTooYoung,
    kAtCap,
    kBudget,
    kNotMadeAgain,
    kNoSeat
  };
  Kind kind = Kind::kTooDear;
  std::vector<std::string> jobs;
};

struct Reserved {
  Time start;
};

struct CannotReserve {
  enum class Kind { kOverShare, kNoForeseeableEnd, kBudgetSpent, kTooEarly, kBehindOthers };
  Kind kind = Kind::kOverShare;
  std::vector<std::string> names;  // Of the queue, or of the jobs in the way.
  std::optional<Time> until;
};

struct BindError {
  std::string pod;
  std::string node;
  std::string error;
};

struct PermitTimeout {
  std::string text;
};

struct RolledBack {};

}  // namespace cause

using Cause = std::variant<
    cause::Remark, cause::Gated, cause::MissingMembers, cause::MemberNotReady, cause::SubgroupShort,
    cause::SubgroupIncomplete, cause::PodsFit, cause::ExtrasDoNotFit, cause::SearchLimit,
    cause::TopologyRule, cause::OneGpuModel, cause::NoNodes, cause::LargerThanCluster,
    cause::Obstacle, cause::BeingVacated, cause::Shortage, cause::FilterRejection,
    cause::QueueRefusal, cause::QueueLimit, cause::StrictOrder, cause::HeldFor,
    cause::AwaitingVictims, cause::PreemptionFallsShort, cause::BudgetBlocked,
    cause::ProtectedLimit, cause::ReclaimRefused, cause::VictimsProtected, cause::Outsized,
    cause::WouldBeReclaimed, cause::VictimSearchLimit, cause::EvictionsOff, cause::Reserved,
    cause::CannotReserve, cause::BindError, cause::PermitTimeout, cause::RolledBack, cause::NoMove>;

struct Diagnosis {
  Diagnosis() = default;
  Diagnosis(WaitReason why, Cause first) : reason(why), causes{std::move(first)} {}
  Diagnosis(WaitReason why, std::string text) : Diagnosis(why, cause::Remark{std::move(text)}) {}
  Diagnosis(WaitStatus status) : Diagnosis(status.reason, std::move(status.message)) {}

  // The first cause of that type, or null.
  template <class T>
  const T* find() const {
    for (const Cause& one : causes) {
      if (const T* found = std::get_if<T>(&one)) return found;
    }
    return nullptr;
  }

  WaitReason reason = WaitReason::kUnschedulable;
  std::vector<Cause> causes;  // In the order in which they are told.
};

}  // namespace platoon
