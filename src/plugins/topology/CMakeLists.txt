platoon_library(topology
  SOURCES
    forecaster.cc
    levels.cc
    predictor.cc
    quality.cc
    simulated_kubelets.cc
    topology.cc
  PUBLIC absl::inlined_vector platoon::scheduler
  PRIVATE absl::flat_hash_map absl::flat_hash_set fmt::fmt)
