#pragma once

// Workloads in YAML, and what they expand to.

#include <fmt/core.h>

#include <stdexcept>

#include "input/simulated.h"
#include "support/matchers.h"

namespace platoon::test {

// `metadata` and `rest` end in a comma.
inline std::string manifest(const std::string& version, const std::string& kind,
                            const std::string& spec, const std::string& metadata = "",
                            const std::string& rest = "", const std::string& name = "w") {
  return fmt::format(
      "{{apiVersion: {}, kind: {}, {} metadata: {{{} name: {}}}, spec: {{{}}}}}\n---\n", version,
      kind, rest, metadata, name, spec);
}

inline const std::string kWholeNode =
    "{containers: [{name: node, resources: {limits: {nvidia.com/gpu: 8}}}]}";
// A field for a pod that takes a whole node.
inline const std::string kWholeNodeTemplate = "template: {spec: " + kWholeNode + "}";

// One node for each letter, which is its rack.
inline std::string nodes_in_racks(const std::string& racks) {
  std::string text;
  for (size_t i = 0; i < racks.size(); ++i) {
    text += fmt::format(
        "{{kind: Node, metadata: {{name: {0}{1}, labels: {{rack: '{0}'}}}}, status: {{allocatable: "
        "{{cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}}}}}}\n---\n",
        racks[i], i);
  }
  return text;
}

class Expanded {
 public:
  explicit Expanded(const std::string& text) {
    Result<Snapshot> read = loaded(text);
    if (!read) throw std::runtime_error(read.error().message);
    snapshot = *std::move(read);
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(snapshot.pods.size());
    for (const Pod& each : snapshot.pods) all.push_back(each.name);
    return all;
  }

  const Pod& pod(const std::string& name) const {
    return snapshot.pods.at(std::ranges::find(snapshot.pods, name, &Pod::name) -
                            snapshot.pods.begin());
  }

  // In millicores and MiB.
  std::pair<int64_t, int64_t> size(const std::string& name) const {
    const Resources& requests = pod(name).demand.requests;
    return {amount_of(requests, kCpu), amount_of(requests, kMemory) >> 20};
  }

  // Of each pod, in order, with "-" where it has none.
  std::string labels(std::string_view key) const {
    std::string all;
    for (const Pod& each : snapshot.pods)
      all.append(all.empty() ? "" : " ").append(each.labels.find(key).value_or("-"));
    return all;
  }

  template <class T>
  const T& object(const std::string& key) const {
    for (const ObjectChange& change : snapshot.objects) {
      if (change.is<T>() && change.key == key) return *change.as<T>();
    }
    throw std::runtime_error("no object " + key);
  }

  // The rack that each pod gets, in order, with "-" where it waits.
  std::string racks() const {
    std::string all(snapshot.pods.size(), '-');
    const std::vector<std::string> pods = names();
    for (const Placement& placement : simulate(snapshot, options_from()).placements)
      all[std::ranges::find(pods, placement.bind.pod.name) - pods.begin()] = placement.bind.node[0];
    return all;
  }

  Snapshot snapshot;
};

}  // namespace platoon::test
