platoon_library(test_laws
  SOURCES engine_view.cc judge.cc patience.cc random_scene.cc scene.cc scene_objects.cc shares.cc
          spy.cc trial.cc witness.cc
  PUBLIC absl::flat_hash_map platoon::test_cluster
  PRIVATE fmt::fmt)

platoon_test(oracle SOURCES counter_examples_test.cc oracle_test.cc PRIVATE platoon::test_laws)
