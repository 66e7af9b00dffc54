#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/unsteady_proxy.h"

namespace platoon::test {

// What a test sees of a pod.
struct LivePod {
  std::string uid;
  std::string node;
  std::string reason;  // Of its PodScheduled condition.
  std::string message;
  std::string version;
  bool terminating = false;
};

struct PodPlan {
  std::string name;
  int gpus = 8;
  // JSON merge patch on top of a plain pod for platoon.
  std::string patch = "{}";
};

// A namespace of its own on a control plane. At the end its pods, all nodes and what platoon has
// stored are removed.
class LiveCluster {
 public:
  explicit LiveCluster(ControlPlane& plane = ControlPlane::shared());
  ~LiveCluster();

  ControlPlane& plane() { return plane_; }
  const std::string& ns() const { return ns_; }
  std::string pods_path() const { return "/api/v1/namespaces/" + ns_ + "/pods"; }

  // Returns the answer's body, and throws on an error. A PATCH is a JSON merge patch.
  std::string call(const std::string& method, const std::string& path,
                   const std::string& body = "");
  void apply(const std::string& yaml);

  void add_node(const std::string& name, int gpus = 8, const std::string& patch = "{}");
  void add_nodes(int count);  // n1, n2 and so on.
  void add_pod(const PodPlan& pod);
  // Pods NAME-0, NAME-1 and so on, in a gang by platoon's label.
  void add_gang(const std::string& name, int members, int gpus = 8);
  void delete_pod(const std::string& name);

  std::map<std::string, LivePod> pods();
  int bound(const std::string& name_prefix = "");
  // The notes of an object's events.
  std::vector<std::string> events(const std::string& name, const std::string& reason);

  // Starts `platoon run`, on a free port and without leader election unless `flags` say otherwise.
  // With PLATOON_UNSTEADY=PERCENT it runs behind an UnsteadyProxy.
  std::unique_ptr<Process> start_platoon(const std::vector<std::string>& flags = {});

 private:
  ControlPlane& plane_;
  std::string ns_;
  TempDir folder_;
  std::optional<UnsteadyProxy> proxy_;
};

// The port that a running platoon listens on.
int port_of(const Process& platoon);
kube::Response http_get(int port, const std::string& path);

}  // namespace platoon::test
