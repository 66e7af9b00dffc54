#pragma once

#include <string>
#include <vector>

#include "model/node.h"
#include "model/pod.h"
#include "scheduler/profile.h"

namespace platoon::test {

// Objects for tests and benchmarks. Pods are in the namespace "ml", and their uid is their name.

inline constexpr const char* kBlock = "cloud.google.com/gce-topology-block";
inline constexpr const char* kRack = "cloud.google.com/gce-topology-subblock";

Node make_node(const std::string& name, int gpus = 8, int cpus = 64);
Node labelled(Node node, std::string_view key, std::string_view value);
// In a block and a rack that are found without configuration.
Node racked_node(const std::string& name, const std::string& block, const std::string& rack);
Node with_links(Node node, const std::string& printout, const std::string& in_use = "{}");

Pod make_pod(const std::string& name, int gpus, int cpus = 0);
// Another scheduler's.
Pod bound_pod(const std::string& name, const std::string& node, int gpus, int cpus = 0);
Pod labelled(Pod pod, std::string_view key, std::string_view value);
Pod annotated(Pod pod, std::string_view key, std::string_view value);
// Makes it a pod of a Job that is a gang.
Pod in_gang(Pod pod, const std::string& gang, int minimum);
// NAME-0, NAME-1 and so on, with their ranks, and these annotations.
std::vector<Pod> make_gang(const std::string& name, int members, int gpus,
                           const Labels& marks = {});

// `body` is a configuration without its apiVersion and kind. Throws if it is bad.
// The invariant checker is on.
SchedulerOptions options_from(const std::string& body = "");
// With the checker off, as in the product.
inline SchedulerOptions unchecked(SchedulerOptions options) {
  options.checks_invariants = false;
  return options;
}

}  // namespace platoon::test
