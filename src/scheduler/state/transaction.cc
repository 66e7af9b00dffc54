#include "scheduler/state/transaction.h"

#include <absl/hash/hash.h>

#include "model/check.h"

namespace platoon {

Transaction::Scope::Scope(Transaction& transaction)
    : transaction_(transaction),
      start_(transaction.savepoint()),
      checksum_(transaction.checksum()) {}

Transaction::Scope::~Scope() {
  transaction_.roll_back_to(start_);
  const bool left_no_trace = checksum_ == transaction_.checksum();
  PLATOON_CHECK(left_no_trace);
}

void Transaction::place(const TrackedPod& pod, NodeId node, Observer* observer) {
  state_.cluster.add_pod(node, pod, pod.requests);
  log_.push_back({Change::Kind::kPlace, node, &pod, observer});
}

void Transaction::remove(const TrackedPod& pod) {
  // A node that is gone keeps its id only while it has pods, and has no room to give.
  if (!state_.cluster.exists(pod.node)) return;
  free_unused_claims();
  if (DeviceTracker* devices = state_.cluster.devices()) devices->expect_return(pod);
  state_.cluster.remove_pod(pod.node, pod, pod.requests);
  log_.push_back({Change::Kind::kRemove, pod.node, &pod});
}

void Transaction::evict(const TrackedPod& pod) {
  remove(pod);
  // It may have spent its budget for good, which an undo would refund.
  if (pod.terminating) return;
  state_.budgets.spend(pod);
  log_.push_back({.kind = Change::Kind::kSpend, .pod = &pod});
}

void Transaction::lift(Hold& hold) {
  if (hold.is_lifted) return;
  hold.is_lifted = true;
  for (const TrackedPod& pod : hold.placeholders)
    state_.cluster.remove_pod(pod.node, pod, pod.requests);
  log_.push_back({.kind = Change::Kind::kLift, .hold = &hold});
}

void Transaction::free_unused_claims() {
  if (are_claims_free_) return;
  set_claims_free(true);
  log_.push_back({Change::Kind::kFreeClaims});
}

void Transaction::set_claims_free(bool are_free) {
  are_claims_free_ = are_free;
  if (DeviceTracker* devices = state_.cluster.devices())
    devices->count_unused_claims_as_free(are_free);
}

void Transaction::undo(const Change& change) {
  Cluster& cluster = state_.cluster;
  switch (change.kind) {
    case Change::Kind::kPlace:
      cluster.remove_pod(change.node, *change.pod, change.pod->requests);
      if (change.observer != nullptr) change.observer->unplaced();
      break;
    case Change::Kind::kRemove:
      cluster.add_pod(change.node, *change.pod, change.pod->requests);
      break;
    case Change::Kind::kSpend:
      state_.budgets.refund(change.pod->uid);
      break;
    case Change::Kind::kLift:
      change.hold->is_lifted = false;
      for (const TrackedPod& pod : change.hold->placeholders)
        cluster.add_pod(pod.node, pod, pod.requests);
      break;
    case Change::Kind::kFreeClaims:
      set_claims_free(false);
      break;
  }
}

uint64_t Transaction::fingerprint() const {
  uint64_t mixed = 0;
  for (const Change& change : log_) {
    // Other searches renew their holds in each slice.
    if (change.kind == Change::Kind::kLift && change.hold->kind == &kSearchHold) continue;
    mixed = absl::HashOf(mixed, change.node, change.pod, change.hold);
  }
  return mixed;
}

void Transaction::roll_back_to(Savepoint savepoint) {
  for (; log_.size() > savepoint.changes; log_.pop_back()) undo(log_.back());
}

void Transaction::roll_back() {
  roll_back_to({});
  const bool left_no_trace = !checksum_ || checksum_ == checksum();
  PLATOON_CHECK(left_no_trace);
  // The engine may now change the cluster for good.
  checksum_.reset();
}

void Transaction::commit() {
  for (const Change& change : log_) {
    PLATOON_CHECK(change.kind == Change::Kind::kPlace || change.kind == Change::Kind::kLift);
    if (change.kind == Change::Kind::kLift) undo(change);
  }
  log_.clear();
  checksum_.reset();
}

std::optional<uint64_t> Transaction::checksum() const {
  if (!state_.options.checks_invariants) return std::nullopt;
  return state_.cluster.checksum() ^ state_.budgets.checksum();
}

}  // namespace platoon
