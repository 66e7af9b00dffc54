find_package(benchmark REQUIRED)

platoon_executable(engine_bench
  SOURCES engine_bench.cc job_stream_bench.cc
  PRIVATE benchmark::benchmark_main platoon::test_cluster platoon::topology)

platoon_executable(live_bench
  SOURCES live_bench.cc
  PRIVATE benchmark::benchmark_main platoon::codec platoon::harness)
add_dependencies(live_bench platoon)
