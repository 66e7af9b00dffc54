#pragma once

// The objects of the live benchmarks, as JSON.

#include <string>

namespace platoon::test {

// Realistic pods are about 10 KB as the API server sends them, with its managed fields. Realistic
// nodes have 90 labels and list 50 images.
enum class Detail { kPlain, kRealistic };

struct PodManifest {
  std::string name;
  int gpus = 1;
  std::string node;  // If it is bound.
  std::string gang;
  int members = 0;
  std::string pool;  // The one that it must run in, if any.
  int cpu_millis = 4000;
  int variables = 0;  // Of 100 bytes each, for a plain pod.
  std::string part;   // A label, to list some pods at a time.
  std::string patch;  // A JSON merge patch for all else.
};

std::string node_name(int number);
// With 8 GPUs, in racks of 16 and blocks of 256.
std::string node_json(int number, Detail detail, const std::string& pool = "main");
// For the scheduler name "platoon".
std::string pod_json(const PodManifest& pod, Detail detail);

}  // namespace platoon::test
