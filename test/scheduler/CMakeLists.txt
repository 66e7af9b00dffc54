platoon_test(scheduler
  SOURCES bind_test.cc brute_force_test.cc cluster_test.cc dialects_test.cc engine_test.cc
          gang_spec_test.cc inference_test.cc leaders_test.cc marks_test.cc
          gang_test.cc healing_test.cc links_test.cc network_test.cc node_rules_test.cc
          packing_test.cc preemption_test.cc reference_test.cc relations_reference_test.cc
          relations_test.cc queues_test.cc reclaim_test.cc refusals_test.cc reservation_test.cc
          neighbours_test.cc starvation_test.cc steering_test.cc
          gang_trees_test.cc places_test.cc subgroups_test.cc tree_puzzle.cc
          cost_test.cc index_test.cc steps_test.cc
  PRIVATE platoon::test_cluster)
