#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "harness/live_cluster.h"
#include "live/differential/release.h"
#include "support/dice.h"

namespace platoon::test {

// Fills an API server with a random cluster, and makes pods with random mixes of every rule.
class Generator {
 public:
  using Json = nlohmann::json;
  static constexpr int kNodes = 8;

  Generator(LiveCluster& cluster, int seed, bool has_gates);
  ~Generator();

  Json probe(bool may_bind_volumes);
  // One that may really be bound.
  Json chooser();
  Leeway leeway(const Json& probe) const;
  // Before 1.32 kube-scheduler scores a running sidecar as if it had ended.
  bool is_misjudged(const std::string& node) const {
    return minor_ < 32 && with_sidecars_.contains(node);
  }
  static Json pinned(Json pod, const std::string& node);
  // With the claims of its ephemeral volumes. Returns its uid.
  std::string create(Json pod, const std::string& name);

 private:
  void add_node(const std::string& name);
  void add_storage();
  void add_volume(const std::string& name, Json spec, const std::string& phase);
  void add_running_pod(const std::string& name);
  void resize(const std::string& path, const Json& spec);
  void add_nominee(const std::string& name);

  Json pod(bool is_running);
  Json resources();
  Json ports();
  Json inline_disk();
  Json pod_selector();
  Json node_term();
  Json pod_term(bool is_running);
  Json pod_affinity(bool is_running);
  Json spread(const std::string& key, const std::string& when);
  Json claim_spec(const std::string& storage_class);
  Json volumes(bool may_be_open);
  Json post(const std::string& path, const Json& object);
  std::string node() { return 'n' + std::to_string(dice_.roll(1, kNodes)); }
  std::string zone() { return dice_.pick({"z1", "z2", "z3"}); }

  LiveCluster& cluster_;
  Dice dice_;
  std::vector<std::string> namespaces_;
  int minor_ = minor_version();
  std::set<std::string> with_sidecars_;
  bool has_resizes_;
  bool has_nominees_ = false;
};

}  // namespace platoon::test
