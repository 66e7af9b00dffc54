platoon_library(scheduler
  SOURCES
    gang_spec.cc node_state.cc profile.cc wait_reason.cc
    state/admitted_nodes.cc state/bind_refusals.cc state/unlisted_kinds.cc
    state/budgets.cc state/cluster.cc state/cluster_audit.cc
    state/evictions/eviction_notices.cc state/evictions/eviction_plans.cc
    state/gang_progress.cc state/group_objects.cc state/holds.cc state/minimum_search.cc
    state/nominations.cc state/rejections.cc
    state/pod_cache.cc state/run_times.cc state/shape_evaluator.cc state/transaction.cc
    state/health/deadlines.cc state/health/fault_log.cc state/health/health_tracker.cc
    state/health/signal_table.cc state/health/suspicions.cc
    state/usage/usage_meter.cc state/usage/users.cc
    index/domain_tree.cc index/index.cc index/ranking.cc index/refinement.cc index/rules.cc
    index/domain_tree_changes.cc index/resource_table.cc
    placement/attempt.cc placement/compact.cc placement/cost_curve.cc placement/footprint.cc
    placement/layout.cc placement/placer.cc placement/request.cc placement/search.cc
    placement/stepwise.cc placement/tree_search.cc placement/cohorts.cc placement/progress.cc
    placement/soundness.cc
    queue/admission.cc queue/backlog.cc queue/backlog_wake.cc queue/lineup.cc
    queue/queue_accounts.cc queue/queue_limits.cc queue/queue_past_use.cc queue/user_limits.cc
    queue/user_line.cc
    queue/queue_shares.cc queue/queue_steering.cc queue/queue_tree.cc queue/quota.cc
    diagnosis/locality.cc diagnosis/misfit.cc diagnosis/reporter.cc diagnosis/wording.cc
    actions/actions.cc actions/allocate.cc actions/backfill.cc actions/clearing.cc
    actions/held_room.cc actions/patience.cc actions/preempt.cc actions/repair.cc
    actions/reservation.cc actions/reserve.cc actions/room_estimate.cc actions/start_first.cc
    actions/standings.cc actions/victim_lookahead.cc actions/victim_places.cc
    actions/victim_reprieve.cc actions/victim_rounds.cc actions/victim_screen.cc
    actions/victim_shortlist.cc actions/victim_terms.cc
    actions/victim_search.cc actions/victim_seats.cc actions/victim_set.cc actions/victims.cc
    actions/recovery/evacuate.cc actions/recovery/keep_seats.cc actions/recovery/seat_finder.cc
    actions/recovery/spares.cc actions/recovery/warn_of_ends.cc actions/lost_work.cc
    actions/moves/movables.cc actions/moves/move.cc actions/moves/move_draft.cc
    actions/moves/move_search.cc actions/moves/move_trials.cc actions/moves/new_seats.cc
    actions/moves/store_moves.cc actions/moves/successors.cc
    actions/provisioning/arrivals.cc actions/provisioning/node_request.cc
    actions/provisioning/provision.cc
    engine/accounts.cc
    engine/cycle.cc engine/decisions.cc engine/events.cc engine/invariants.cc engine/review.cc
    engine/scheduler.cc engine/snapshot.cc engine/turn.cc engine/inventory.cc engine/memory.cc
  PUBLIC platoon::model
  PRIVATE absl::btree absl::flat_hash_map absl::flat_hash_set absl::hash absl::inlined_vector absl::strings
    fmt::fmt)
