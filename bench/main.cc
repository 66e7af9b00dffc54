#include <benchmark/benchmark.h>

#include <iostream>

#include "scoreboard.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  int status = 0;
  try {
    // The soak runs only when it is named.
    const std::string filter = benchmark::GetBenchmarkFilter();
    benchmark::RunSpecifiedBenchmarks(filter.empty() ? "-soak" : filter);
  } catch (const std::exception& error) {
    std::cerr << "The benchmark failed: " << error.what() << '\n';
    status = 1;
  }
  std::cout << '\n' << platoon::test::scoreboard();
  return status;
}
