#include "cluster/world.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

struct Case {
  std::string node_spec;
  std::string pod_spec;
  std::string complaint;  // Empty if the pod fits.
};

std::string affinity(const std::string& terms) {
  return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
         "{nodeSelectorTerms: [" +
         terms + "]}}}";
}

std::string expression(const std::string& text) {
  return affinity("{matchExpressions: [{" + text + "}]}");
}

TEST(NodeRules, DecideAsUpstreamDoes) {
  const std::string taint = "taints: [{key: k, value: v, effect: NoSchedule}]";
  const std::string mismatch = "didn't match Pod's node affinity/selector";
  const std::vector<Case> cases = {
      {"unschedulable: true", "", "were unschedulable"},
      {"unschedulable: true",
       "tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]", ""},
      {taint, "", "untolerated taint k"},
      {taint, "tolerations: [{key: k, value: v}]", ""},
      {taint, "tolerations: [{key: k, value: w}]", "untolerated taint"},
      {taint, "tolerations: [{key: k, value: v, effect: NoExecute}]", "untolerated taint"},
      {taint, "tolerations: [{operator: Exists}]", ""},
      {"taints: [{key: k, effect: PreferNoSchedule}]", "", ""},
      {"", "nodeSelector: {size: '8'}", ""},
      {"", "nodeSelector: {absent: ''}", mismatch},
      {"", expression("key: size, operator: Gt, values: ['7']"), ""},
      {"", expression("key: size, operator: Lt, values: ['8']"), mismatch},
      {"", expression("key: absent, operator: NotIn, values: [x]"), ""},
      {"", expression("key: size, operator: DoesNotExist"), mismatch},
      {"", affinity("{}"), mismatch},
      {"", affinity("{}, {matchFields: [{key: metadata.name, operator: In, values: [n1]}]}"), ""},
      {"", "resourceClaims: [{name: gpu, resourceClaimName: gpu}]", "not found"},
  };
  for (const Case& example : cases) {
    SCOPED_TRACE(example.node_spec + " / " + example.pod_spec);
    World world;
    world.add_yaml(
        "{kind: Node, metadata: {name: n1, labels: {size: '8'}}, status: {capacity: {pods: 9}}, "
        "spec: {" +
        example.node_spec +
        "}}\n---\n{kind: Pod, metadata: {name: p}, spec: {containers: [{name: c}], " +
        example.pod_spec + "}}");
    EXPECT_EQ(world.run(), example.complaint.empty() ? 1 : 0);
    EXPECT_THAT(world.message("p"), HasSubstr(example.complaint));
  }
}

TEST(NodeRules, HostPortsConflictByProtocolAndAddress) {
  for (const auto& [wanted, fits] : {std::pair(HostPort{80, "TCP", "10.0.0.1"}, false),
                                     {{80, "TCP", "0.0.0.0"}, false},
                                     {{80, "TCP", "10.0.0.2"}, true},
                                     {{80, "UDP", "10.0.0.1"}, true},
                                     {{81, "TCP", "10.0.0.1"}, true}}) {
    World world;
    world.add_nodes(1);
    Pod old = bound_pod("old", "n1", 0);
    old.demand.host_ports = {{80, "TCP", "10.0.0.1"}};
    Pod pod = make_pod("p", 0);
    pod.demand.host_ports = {wanted};
    world.add({old, pod});
    EXPECT_EQ(world.run() == 1, fits) << wanted.protocol << ' ' << wanted.ip << ':' << wanted.port;
  }
}

TEST(NodeRules, AWaitingPodStartsWhenItsNodeIsUncordoned) {
  World world;
  Node node = make_node("n1");
  node.unschedulable = true;
  world.add(node);
  world.add(make_pod("p", 1));
  EXPECT_EQ(world.run(), 0);
  world.add_nodes(1);
  EXPECT_EQ(world.run(), 1);
}

TEST(NodeRules, ThePodCountIsAResource) {
  World world;
  world.add_nodes(1);
  world.add(make_gang("g", 111, 0));
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("g-0"), AllOf(HasSubstr("110 of 111"), HasSubstr("Too many pods")));
}

TEST(NodeRules, OtherSchedulersPodsAreLeftAlone) {
  World world;
  world.add_nodes(1);
  world.add(bound_pod("theirs", "", 1));
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.reason("theirs"), "");
}

}  // namespace
}  // namespace platoon::test
