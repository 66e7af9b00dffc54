#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cluster/objects.h"
#include "model/pod_group.h"
#include "model/workload.h"
#include "sim/virtual_cluster.h"

namespace platoon::test {

// A virtual cluster that a test moves step by step. Pods go by name. It has no node agents, so
// the test decides what the nodes report.
class World {
 public:
  explicit World(const std::string& config = "");
  explicit World(SchedulerOptions options);

  // Each new object is a little younger than the last.
  void add(Node node);
  void add(Pod pod);
  void add(PodGroup group);
  void add(const ObjectChange& change);
  void add(const std::vector<Pod>& pods);
  void add_nodes(int count);  // n1, n2 and so on.
  // Objects as `simulate` reads them.
  void add_yaml(const std::string& yaml, bool with_pods = true);
  // Deletes the pods whose names start so.
  void remove(const std::string& prefix);
  // Tells the engine only, and changes no object.
  void apply(Event event) { scheduler().apply(std::move(event)); }
  // A new engine that knows only the objects.
  void restart();

  void advance(int seconds) {
    cluster_->advance_to(cluster_->now() + std::chrono::seconds(seconds));
  }
  // One cycle, whose binds are left to the test.
  Plan decide();
  void confirm(const Bind& bind);
  // One cycle, whose writes succeed. Victims get 120 s to go. Returns how many binds there were.
  int run();
  // The same for one bounded step. Returns whether it has left no work.
  bool step();
  // Runs now, at the end, and whenever the engine asks for it in between.
  void pass(int seconds);
  // From now on, run() fails the binds for which this returns a failure.
  using BindFault = std::function<std::optional<BindFailed>(const Bind&)>;
  void fail_binds(BindFault fault) { bind_fault_ = std::move(fault); }
  void fail_binds_of(const std::string& name, const BindFailed& failure);

  // In the order of their eviction.
  std::vector<std::string> evicted() const { return evicted_; }
  int notices(Notice::Kind kind) { return notices_[kind]; }

  const Pod& pod(const std::string& name) const { return pods_->at(name); }
  const std::map<std::string, Pod>& pods() const { return *pods_; }
  const std::string& node_of(const std::string& name) const { return pod(name).node_name; }
  int bound(const std::string& prefix) const;
  std::set<std::string> nodes_of(const std::string& prefix) const;
  // The values of a label on the nodes of those pods.
  std::set<std::string> domains_of(const std::string& prefix, std::string_view key) const;
  const std::string& locality_of(const std::string& name) const { return localities_.at(name); }
  // Empty for a pod that does not wait.
  std::string reason(const std::string& name);
  std::string message(const std::string& name);
  VirtualCluster& cluster() { return *cluster_; }
  Scheduler& scheduler() { return cluster_->scheduler(); }

 private:
  Time stamp();
  int carry_out(Plan plan);

  std::string config_;
  // On the heap, so that a World can be moved while its cluster's hook points to the pods.
  std::unique_ptr<std::map<std::string, Pod>> pods_;
  std::unique_ptr<VirtualCluster> cluster_;
  std::map<std::string, std::string> localities_;
  BindFault bind_fault_;
  std::vector<std::string> evicted_;
  std::map<Notice::Kind, int> notices_;
  std::optional<Time> wake_at_;
};

}  // namespace platoon::test
