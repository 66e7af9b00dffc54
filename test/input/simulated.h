#pragma once

#include <string>

#include "cluster/objects.h"
#include "sim/output.h"
#include "support/test_data.h"

namespace platoon::test {

inline Result<Snapshot> loaded(const std::string& content) {
  const TempDir folder;
  return load_snapshot({folder.write("in.yaml", content)});
}

// What `simulate` prints for a file of this content, or its error without the folder's name.
inline std::string simulated(const std::string& content, bool as_json = true) {
  const TempDir folder;
  Result<Snapshot> snapshot = load_snapshot({folder.write("in.yaml", content)});
  if (!snapshot) return snapshot.error().message.substr(folder.path().size() + 1);
  const Simulation result = simulate(*std::move(snapshot), options_from());
  return as_json ? to_json(result, {}) : to_table(result, {});
}

inline const std::string kNode = R"(apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  allocatable: {cpu: "8", memory: 64Gi, pods: "110", nvidia.com/gpu: "8"}
---
)";

}  // namespace platoon::test
