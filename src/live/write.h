#pragma once

#include <memory>
#include <string>
#include <variant>

#include "model/pod_group.h"
#include "model/time.h"
#include "scheduler/plan.h"

namespace platoon {

// The daemon's writes to the API server, and its one question, as plain values.

// Sets a pod's PodScheduled condition to false.
struct ConditionWrite {
  PodRef pod;
  WaitStatus status;
  // The write fails if the pod has changed since, so it can never land on a bound pod.
  std::string version;
  bool is_first = false;  // The pod has no such condition yet.
  std::string nominated_node;
  std::string gist;  // Of the diagnosis.
};

struct EvictionWrite {
  uint64_t plan = 0;
  Victim victim;
  Eviction::Cause cause = Eviction::Cause::kPreemption;
  std::string message;
  bool is_dry_run = false;
  // Of its earlier tries.
  int failures = 0;
  int refusals = 0;
  int faults = 0;
  bool may_have_landed = false;
};

struct GroupStatusWrite {
  std::shared_ptr<const PodGroup> group;
  std::string status;  // A JSON merge patch. The write fails if the group has changed since.
};

struct ObjectRef {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
};

struct EventWrite {
  ObjectRef regarding;
  std::string controller;
  bool is_warning = false;
  std::string reason;
  std::string action;
  std::string note;
  Time time;
};

using Write = std::variant<Bind, StartNote, NoticeWrite, OwnerCheck, Preparation, EvictionWrite,
                           ConditionWrite, GroupStatusWrite, EventWrite>;

struct Outcome {
  Write write;
  int status = 0;  // The HTTP status, or 0 if no whole answer came.
  std::string error;
  bool is_bare = false;  // As in kube::Response.

  bool ok() const { return status >= 200 && status < 300; }
};

}  // namespace platoon
