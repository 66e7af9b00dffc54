platoon_library(scheduler
  SOURCES
    engine_cycle.cc engine_events.cc gang_spec.cc node_state.cc profile.cc
    scheduler.cc wait_reason.cc
    state/cluster.cc state/cluster_audit.cc state/gang_progress.cc state/group_objects.cc
    state/holds.cc state/pod_cache.cc state/shape_evaluator.cc
    index/domain_tree.cc index/index.cc index/ranking.cc index/refinement.cc index/rules.cc
    placement/attempt.cc placement/compact.cc placement/cost_curve.cc placement/footprint.cc
    placement/layout.cc placement/placer.cc placement/request.cc placement/search.cc
    placement/stepwise.cc
    queue/admission.cc queue/backlog.cc queue/queue_shares.cc queue/queue_tree.cc queue/quota.cc
    diagnosis/misfit.cc diagnosis/reporter.cc
    actions/clearing.cc actions/contention.cc actions/repair.cc actions/reservation.cc
    actions/reserve.cc actions/victim_order.cc actions/victim_search.cc
  PUBLIC platoon::model
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::hash absl::strings fmt::fmt)
