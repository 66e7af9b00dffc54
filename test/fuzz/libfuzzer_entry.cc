// PLATOON_FUZZ_TARGET chooses the target. Without it, the program writes each target's seeds to a
// folder of the target's name, in the working directory.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/targets.h"

namespace {

bool (*chosen)(std::string_view input) = nullptr;

void write_seeds(const platoon::test::FuzzTarget& target) {
  const std::filesystem::path folder = target.name;
  std::filesystem::create_directory(folder);
  for (size_t i = 0; i < target.seeds.size(); ++i) {
    std::ofstream(folder / ("seed-" + std::to_string(i)), std::ios::binary) << target.seeds[i];
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("PLATOON_FUZZ_TARGET");
  for (const auto& target : platoon::test::fuzz_targets()) {
    if (!name) write_seeds(target);
    if (name && target.name == name) chosen = target.accepts;
  }
  if (chosen) return 0;
  if (name) std::cerr << "there is no fuzz target " << name << '\n';
  std::exit(name ? 2 : 0);
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
