find_package(benchmark REQUIRED)

platoon_executable(platoon_bench
  SOURCES backlog_bench.cc bind_watch.cc cold_start_bench.cc engine_bench.cc forecast_bench.cc
          growth_bench.cc job_stream_bench.cc latency_bench.cc loads.cc main.cc manifests.cc
          scoreboard.cc soak_bench.cc stage.cc
  PRIVATE benchmark::benchmark nlohmann_json::nlohmann_json platoon::codec platoon::harness
          platoon::test_cluster platoon::test_forecasts platoon::topology)
# The clock times the product's libraries and programs, which are built on their own.
target_compile_options(platoon_bench PRIVATE -O1)
add_dependencies(platoon_bench platoon)
