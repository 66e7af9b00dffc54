// Every write that the daemon makes, and each way in which kube-apiserver 1.30 to 1.37 can fail it.
// A request passes authentication, flow control, RBAC, admission and storage, in that order, and
// a proxy before them may answer with any status. So a status alone is never a verdict: it takes
// the words of the stage that has the right to give one. If those should change, the request is
// only sent a few more times.
//
// Reads are simpler, and kubeclient handles them:
//
//   list       403 that lasts: the kind is forbidden. Whether a kind exists, only discovery says.
//              All else, such as the 410 of an expired page: list again, and keep what is known.
//   watch      No answer, 429: watch again from the last version. All else: list again.
//   discovery  Any failure: ask again, and keep what is known.
//   Lease      404: create it. 409: another was first. All else: try again until the deadline.

#include "live/answers.h"

#include <algorithm>
#include <array>

namespace platoon {
namespace {

using enum Answer::Effect;
using enum Answer::Weight;

enum Requests { kBind = 1, kEvict = 2, kOthers = 4, kAll = 7 };
constexpr int kAnyStatus = -1;

struct Row {
  int requests;
  int status;
  std::string_view words;  // A part of the message.
  Answer answer;
};

// The first row that matches counts.
constexpr std::array kRows = std::to_array<Row>({
    // No whole answer came.
    {kAll, 0, "", {kUnknown, kNoise}},

    // Admission. A webhook or a policy chooses its own status.
    {kAll, kAnyStatus, "\" denied the request", {kNone, kVerdict}},
    {kAll, kAnyStatus, "' denied request", {kNone, kVerdict}},
    {kAll, 500, "failed calling webhook", {kNone, kFault}},

    // A namespace that is being deleted takes no more requests, and its pods go with it.
    {kAll, 403, "because it is being terminated", {kGone}},

    // Disruption budgets: one allows no more, its status is broken, or the pod has two.
    {kEvict, 429, "disruption budget", {kNone, kVerdict}},
    {kEvict, 403, "poddisruptionbudget", {kNone, kVerdict}},
    {kEvict, 500, "more than one PodDisruptionBudget", {kNone, kVerdict}},

    // Authentication and RBAC, which knows no roles just after the server's start.
    {kAll, 401, "", {kNone, kNoise}},
    {kAll, 403, "is forbidden: User", {kNone, kFault}},

    // Storage. A 404 without the object's name is about the path.
    {kAll, 404, "\" not found", {kGone}},
    {kAll, 409, "UID in precondition", {kGone}},
    {kAll, 409, "UID in the precondition", {kGone}},
    {kOthers, 422, "metadata.uid", {kGone}},
    // The pod has a node, perhaps from an earlier try, or is being deleted. The watch will tell.
    {kBind, 409, "", {kUnknown, kNoise}},
    // The object has changed since it was read, or one of that name has been made.
    {kOthers, 409, "has been modified", {kNone, kVerdict}},
    {kOthers, 409, "already exists", {kNone, kVerdict}},

    // Throttling, and a path that is not served.
    {kAll, 429, "", {kNone, kNoise}},
    {kAll, 404, "", {kNone, kFault}},

    // Timeouts and gateways. The server may still be at work on the request.
    {kAll, 408, "", {kUnknown, kNoise}},
    {kAll, 502, "", {kUnknown, kNoise}},
    {kAll, 503, "", {kUnknown, kNoise}},
    {kAll, 504, "", {kUnknown, kNoise}},
});

}  // namespace

Answer answer_to(const Outcome& outcome) {
  if (outcome.ok()) return {};
  if (outcome.is_bare)
    return {outcome.status < 500 && outcome.status != 408 ? kNone : kUnknown, kNoise};
  const Requests request = std::holds_alternative<Bind>(outcome.write)            ? kBind
                           : std::holds_alternative<EvictionWrite>(outcome.write) ? kEvict
                                                                                  : kOthers;
  const auto* const row = std::ranges::find_if(kRows, [&](const Row& one) {
    return (one.requests & request) != 0 &&
           (one.status == kAnyStatus || one.status == outcome.status) &&
           outcome.error.find(one.words) != std::string::npos;
  });
  if (row != kRows.end()) return row->answer;
  // These include an eviction's 409 when others keep writing to its pod or its budget.
  if (outcome.status < 500) return {kNone, kRefusal};
  return {kUnknown, kFault};
}

}  // namespace platoon
