platoon_library(scheduler
  SOURCES attempt.cc backlog.cc clearing.cc cluster.cc compact.cc contention.cc diagnosis.cc
          domain_tree.cc engine_cycle.cc engine_events.cc footprint.cc frontier.cc healer.cc
          holds.cc hyper_nodes.cc index.cc judge.cc node_state.cc objects.cc placer.cc
          preemption.cc profile.cc queue_shares.cc queue_tree.cc quota.cc ranking.cc
          refinement.cc reporter.cc reservation.cc reserver.cc roster.cc roster_admission.cc
          rules.cc scheduler.cc search.cc squad.cc stepwise.cc trial.cc victims.cc
          wait_reason.cc
  PUBLIC platoon::model
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::strings fmt::fmt PkgConfig::RE2)
