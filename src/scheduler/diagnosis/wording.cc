#include "scheduler/diagnosis/wording.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "model/marks.h"
#include "model/resources.h"
#include "model/text.h"

namespace platoon {
namespace {

// More names than this make a message that nobody reads.
constexpr size_t kMostNamed = 3;

std::string first_few(std::span<const std::string> names) {
  const std::string named =
      fmt::format("{}", fmt::join(names.first(std::min(names.size(), kMostNamed)), ", "));
  return names.size() > kMostNamed ? named + " and others" : named;
}

std::string amount_text(std::string_view resource, double amount) {
  if (amount != std::floor(amount)) return fmt::format("{:.2f}", amount);
  return format_amount(resource, static_cast<int64_t>(std::min(amount, 9e18)));
}

std::string sentence(const cause::Remark& c) { return c.text; }

std::string sentence(const cause::Gated& c) {
  return fmt::format("Scheduling is blocked by the gate {}", fmt::join(c.gates, ", "));
}

std::string sentence(const cause::MissingMembers& c) {
  return fmt::format("{} of {} members exist{}{}", c.present, c.needed, c.hint.empty() ? "" : ". ",
                     c.hint);
}

std::string sentence(const cause::SubgroupShort& c) {
  if (c.counts_subgroups) {
    // Volcano's policies are named "subgroups NAME".
    return fmt::format("{} of {} {}{} exist", c.present, c.needed,
                       c.name.starts_with("subgroups ") ? "" : "subgroups of the ", c.name);
  }
  return fmt::format("{} of {} members of the {} are ready", c.present, c.needed, c.name);
}

std::string sentence(const cause::MemberNotReady& c) {
  if (c.pod.empty()) return fmt::format("{} of {} members are ready", c.ready, c.needed);
  return fmt::format("{} of {} members are ready: {} {}", c.ready, c.needed, c.pod,
                     c.gate.empty() ? "cannot be scheduled. " + c.unsupported
                                    : "is behind the scheduling gate " + c.gate);
}

std::string sentence(const cause::SubgroupIncomplete& /*c*/) {
  return "It waits for the rest of its subgroup";
}

std::string sentence(const cause::PodsFit& c) {
  const std::string share = fmt::format("{} of {}", c.fit, c.needed);
  if (c.is_least && c.fit == 0) return "No nodes were found for it";
  if (c.is_least) return fmt::format("At least {} pods fit{}", share, c.fit == 1 ? "s" : "");
  const std::string text = share + (c.fit == 1 ? " pods fits" : " pods fit");
  if (c.placed > 0) return fmt::format("{}, with the {} already placed", text, c.placed);
  return c.domain.empty() ? text : fmt::format("{}: best {} fits {}", text, c.domain, share);
}

std::string sentence(const cause::ExtrasDoNotFit& c) {
  return fmt::format("The gang is running, and its {} not fit",
                     c.pods == 1 ? "extra pod does" : fmt::format("{} extra pods do", c.pods));
}

std::string sentence(const cause::SearchLimit& /*c*/) {
  return "search limit reached, so the job may fit";
}

std::string sentence(const cause::TopologyRule& c) {
  return fmt::format("{} must share one {} ({}){}",
                     c.slice_size == 0 ? "The pods" : fmt::format("Each {} ranks", c.slice_size),
                     c.domain, c.key, c.is_unlabelled ? ", and no node has that label" : "");
}

std::string sentence(const cause::OneGpuModel& c) {
  std::string model =
      c.model ? "the GPU model that its role runs on" : "one GPU model for each role";
  if (c.model && !c.model->empty()) model += ", " + *c.model;
  return fmt::format("It waits for room on {}. The annotation {}: \"true\" lets it mix models",
                     model, marks::kMixedModels);
}

std::string sentence(const cause::NoNodes& /*c*/) { return "There are no nodes"; }

std::string sentence(const cause::LargerThanCluster& c) {
  return fmt::format("The gang needs {} {}, and the whole cluster has {}", c.needed, c.resource,
                     c.total);
}

std::string sentence(const cause::Obstacle& c) { return c.pod + ": " + c.text; }

std::string sentence(const cause::BeingVacated& /*c*/) {
  return "Room is being vacated by terminating pods";
}

std::string sentence(const cause::Shortage& c) {
  if (c.resource == kPods) return fmt::format("Too many pods on {} node(s)", c.nodes);
  const std::string amount = format_amount(c.resource, c.request);
  const std::string start =
      fmt::format("Insufficient {} on {} node(s): a pod needs {}", c.resource, c.nodes, amount);
  if (c.largest_node < c.request) {
    return fmt::format("{}, and the largest node has {}", start,
                       format_amount(c.resource, c.largest_node));
  }
  if (c.free == 0) return start + ", and none is free";
  const std::string total = format_amount(c.resource, c.free);
  const std::string are_free = total + (total == "1" ? " is free" : " are free");
  if (c.free / c.request <= c.nodes_with_enough) return start + ", and " + are_free;
  if (c.nodes_with_enough > 1) {
    return fmt::format("{}; {}, and {} nodes have {}", start, are_free, c.nodes_with_enough,
                       amount);
  }
  return fmt::format("{}; {}, but {} node has {}", start, are_free,
                     c.nodes_with_enough == 0 ? "no" : "only 1", amount);
}

std::string sentence(const cause::FilterRejection& c) {
  return fmt::format("{} {}", c.nodes, c.text.empty() ? "node(s) had other causes" : c.text);
}

std::string sentence(const cause::QueueRefusal& c) {
  const std::string queue = "The queue " + quote_text(c.queue);
  switch (c.kind) {
    case cause::QueueRefusal::Kind::kUnknown:
      return queue + " does not exist";
    case cause::QueueRefusal::Kind::kWrongNamespace:
      return queue + " does not take pods of the namespace " + c.ns;
    case cause::QueueRefusal::Kind::kNotOfNamespace:
      return fmt::format("{} does not list the namespace {}, which belongs to the queue {}", queue,
                         c.ns, quote_text(c.own_queue));
    case cause::QueueRefusal::Kind::kClosed:
      break;
  }
  return queue + " is closed";
}

std::string sentence(const cause::QueueLimit& c) {
  if (!c.user.empty()) {
    return fmt::format("The queue {} limits each user to {} {}: {} has {}, and the job needs {}",
                       quote_text(c.queue), amount_text(c.resource, c.limit), c.resource,
                       quote_text(c.user), amount_text(c.resource, c.used),
                       amount_text(c.resource, c.needed));
  }
  return fmt::format("The queue {} is limited to {} {}: it uses {}, and the job needs {}",
                     quote_text(c.queue), amount_text(c.resource, c.limit), c.resource,
                     amount_text(c.resource, c.used), amount_text(c.resource, c.needed));
}

std::string sentence(const cause::StrictOrder& c) {
  return "An earlier job is first in the strict queue " + c.queue;
}

std::string sentence(const cause::HeldFor& c) {
  if (c.kind == "seats" || c.kind == "expected")
    return "The room is kept for the missing members of " + c.owner;
  if (c.kind == "spares") return "The room, or the quota for it, is kept as a spare for " + c.owner;
  if (c.kind == "standby")
    return "The room is kept for members of " + c.owner + " whose node is about to go";
  if (c.kind == "moved") return "The room is kept for pods of " + c.owner + " that are being moved";
  if (c.kind == "arrivals")
    return "The room is kept for " + c.owner + ", which waits for more nodes";
  if (c.kind == "victims") return "The room is being cleared for " + c.owner;
  if (c.kind == "reservation")
    return "The room is reserved for " + c.owner + ", which has waited too long";
  if (c.kind == "search") return "The room is kept while " + c.owner + " looks for its nodes";
  return "The room is held for " + c.owner;
}

std::string sentence(const cause::AwaitingVictims& c) {
  return c.have_notice ? "Room is being vacated for it by pods that have been given notice"
                       : "Room is being vacated for it by terminating pods";
}

std::string sentence(const cause::PreemptionFallsShort& c) {
  if (c.fit >= c.needed) return "Preemption would not help";
  return fmt::format("Preemption makes room for only {} of {}", c.fit, c.needed);
}

std::string sentence(const cause::BudgetBlocked& c) {
  return "Disruption budgets forbid evictions: " + first_few(c.budgets);
}

std::string sentence(const cause::ProtectedLimit& c) {
  return fmt::format(
      "What cannot be evicted does not borrow: in the queue {}, such jobs may hold {} {}. They "
      "hold {}, and this one needs {}",
      quote_text(c.queue), amount_text(c.resource, c.limit), c.resource,
      amount_text(c.resource, c.used), amount_text(c.resource, c.needed));
}

std::string sentence(const cause::ReclaimRefused& c) {
  switch (c.kind) {
    case cause::ReclaimRefused::Kind::kOverShare:
      return fmt::format(
          "It would put the queue {} above its fair share, so it takes nothing from other queues",
          first_few(c.queues));
    case cause::ReclaimRefused::Kind::kAcrossResources:
      return fmt::format(
          "It would borrow for the queue {}, so its priority does not count between jobs with and "
          "without GPUs",
          first_few(c.queues));
    case cause::ReclaimRefused::Kind::kWithinShare:
      return "It may not take enough from queues that are owed what they use: " +
             first_few(c.queues);
    case cause::ReclaimRefused::Kind::kNotReclaimable:
      break;
  }
  return "Queues in the way are not reclaimable: " + first_few(c.queues);
}

std::string sentence(const cause::VictimsProtected& c) {
  if (c.kind == cause::VictimsProtected::Kind::kTooOld)
    return "Beyond its guarantee it must wait longer to evict jobs that have run so long: " +
           first_few(c.jobs);
  return (c.kind == cause::VictimsProtected::Kind::kMarked
              ? "Jobs in the way are marked never to be evicted: "
              : "Jobs in the way have not had their minimum run time: ") +
         first_few(c.jobs);
}

std::string sentence(const cause::Outsized& c) {
  return fmt::format(
      "It would evict {} GPUs of other queues for the sake of {}, so until {} it waits for room to "
      "come free",
      c.taken_gpus, c.needed_gpus, time_text(c.evicts_at));
}

std::string sentence(const cause::WouldBeReclaimed& c) {
  return "It does not preempt, because " + c.owner + " could then reclaim its room";
}

std::string sentence(const cause::VictimSearchLimit& /*c*/) {
  return "The search for victims reached its limit, so preemption may yet help";
}

std::string sentence(const cause::EvictionsOff& /*c*/) {
  return "It evicts nothing, since evictions.enabled is false";
}

std::string sentence(const cause::Reserved& c) {
  return "It has reserved nodes, and is expected to start at " + time_text(c.start);
}

std::string sentence(const cause::CannotReserve& c) {
  const std::string names = first_few(c.names);
  const std::string until = c.until ? time_text(*c.until) : "";
  switch (c.kind) {
    case cause::CannotReserve::Kind::kOverShare:
      if (c.until) {
        return fmt::format(
            "It cannot reserve nodes before {}, since it would put the queue {} above its fair "
            "share",
            until, names);
      }
      return fmt::format(
          "It cannot reserve nodes, since it does not fit beside what other queues are guaranteed "
          "and want. A higher guarantee for the queue {}, or fewer members, would let it",
          names);
    case cause::CannotReserve::Kind::kNoForeseeableEnd:
      return fmt::format(
          "It cannot reserve nodes, since no end is in sight for {}. The annotation {} on those "
          "pods, "
          "or a defaultRuntime or maxRuntime on their queue, would let it",
          names, marks::kExpectedRuntime);
    case cause::CannotReserve::Kind::kBudgetSpent:
      return "It cannot reserve nodes while the budget of idle GPU time is spent. A higher "
             "idleBudgetPercent refills it sooner";
    case cause::CannotReserve::Kind::kTooEarly:
      return "It does not reserve nodes yet, since they would idle until about " + until;
    case cause::CannotReserve::Kind::kBehindOthers:
      break;
  }
  return "It can reserve nodes once these jobs have started: " + names;
}

std::string sentence(const cause::NoMove& c) {
  const std::string jobs = first_few(c.jobs);
  const auto because = [&](const char* why) { return jobs + " cannot be moved: " + why; };
  switch (c.kind) {
    case cause::NoMove::Kind::kTooDear:
      return "Moving " + jobs +
             " would start it, but would lose more work than its wait is worth for now";
    case cause::NoMove::Kind::kSearchLimit:
      return "The search for moves reached its limit, so moves may yet help";
    case cause::NoMove::Kind::kProtected:
      return because("it is protected from eviction");
    case cause::NoMove::Kind::kTooYoung:
      return because("it has not run long enough");
    case cause::NoMove::Kind::kAtCap:
      return because("it has had its moves for the day");
    case cause::NoMove::Kind::kBudget:
      return because("a disruption budget forbids it");
    case cause::NoMove::Kind::kNotMadeAgain:
      return because("no controller would make it again, or its Job would fail");
    case cause::NoMove::Kind::kNoSeat:
      break;
  }
  return because("its resource claims, its marks or its queue would not let it start again");
}

std::string sentence(const cause::BindError& c) {
  return fmt::format("Binding {} to {} failed{}{}", c.pod, c.node, c.error.empty() ? "" : ": ",
                     c.error);
}

std::string sentence(const cause::PermitTimeout& c) { return "The wait timed out: " + c.text; }

std::string sentence(const cause::RolledBack& /*c*/) {
  return "The gang was rolled back, and will be tried again";
}

// What a cause is about, which tells it from others of its type.
template <class T>
std::string subject_of(const T& c) {
  std::string subject;
  if constexpr (requires { c.text; }) subject += c.text;
  if constexpr (requires { c.error; }) subject += c.error;
  if constexpr (requires { c.queue; }) subject += c.queue;
  if constexpr (requires { c.resource; }) subject += c.resource;
  if constexpr (requires { c.key; }) subject += c.key;
  if constexpr (requires { c.owner; }) subject += c.owner;
  return subject;
}

}  // namespace

WaitStatus word(const Diagnosis& diagnosis) {
  WaitStatus status{diagnosis.reason};
  for (const Cause& one : diagnosis.causes) {
    if (!status.message.empty())
      status.message += std::holds_alternative<cause::SearchLimit>(one) ? "; " : ". ";
    status.message += std::visit([](const auto& c) { return sentence(c); }, one);
  }
  return status;
}

std::string gist_of(const Diagnosis& diagnosis) {
  std::string gist(to_string(diagnosis.reason));
  for (const Cause& one : diagnosis.causes) {
    gist += fmt::format("/{}:{}", one.index(),
                        std::visit([](const auto& c) { return subject_of(c); }, one));
  }
  return gist;
}

}  // namespace platoon
