platoon_library(scheduler
  SOURCES attempt.cc cluster.cc compact.cc diagnosis.cc domain_tree.cc footprint.cc frontier.cc
          index.cc judge.cc node_state.cc placer.cc profile.cc queue.cc ranking.cc
          refinement.cc reporter.cc roster.cc rules.cc scheduler.cc search.cc squad.cc
          stepwise.cc trial.cc wait_reason.cc
  PUBLIC platoon::model
  PRIVATE absl::flat_hash_map absl::flat_hash_set fmt::fmt)
