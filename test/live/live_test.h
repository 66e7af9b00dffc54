#pragma once

#include <optional>

#include "harness/live_cluster.h"
#include "harness/require.h"
#include "support/matchers.h"

namespace platoon::test {

class LiveTest : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_CONTROL_PLANE();
    cluster.emplace();
  }

  void TearDown() override {
    if (HasFailure() && platoon) std::cerr << platoon->errors();
  }

  // Waits until the pod's condition says so.
  [[nodiscard]] bool says(const std::string& pod, const std::string& text) {
    return eventually([&] { return cluster->pods()[pod].message.find(text) != std::string::npos; });
  }

  [[nodiscard]] bool binds(const std::string& prefix, int count) {
    return eventually([&] { return cluster->bound(prefix) == count; });
  }

  std::optional<LiveCluster> cluster;
  std::unique_ptr<Process> platoon;
};

// A definition that takes any fields.
inline std::string crd(const std::string& group, const std::string& version,
                       const std::string& kind, const std::string& plural, bool has_status = true,
                       const std::string& scope = "Namespaced") {
  return "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: " +
         plural + '.' + group +
         ", annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: " + group +
         ", scope: " + scope + ", names: {kind: " + kind + ", plural: " + plural +
         "}, versions: [{name: " + version + ", served: true, storage: true, " +
         (has_status ? "subresources: {status: {}}, " : "") +
         "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: "
         "true}}}]}}\n";
}

}  // namespace platoon::test
