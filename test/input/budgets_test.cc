// Disruption budgets in files. test/live/budgets_test.cc compares with a real control plane.
#include "input/simulated.h"
#include "model/workload.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

std::string guarded_pod(const std::string& name, const std::string& status = "",
                        const std::string& owner = "ReplicaSet") {
  return "---\n{kind: Pod, metadata: {name: " + name + ", labels: {app: a}, ownerReferences: [" +
         (owner.empty() ? "" : "{controller: true, name: o, kind: " + owner + "}") +
         "]}, spec: {nodeName: n1, containers: [{name: c}]}, status: {" + status + "}}\n";
}

std::string budget(const std::string& spec, const std::string& rest = "") {
  return "---\n{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: "
         "{selector: {matchLabels: {app: a}}, " +
         spec + "}, " + rest + "}\n";
}

DisruptionBudget budget_in(const std::string& yaml) {
  return *loaded(yaml).value().objects.at(0).as<DisruptionBudget>();
}

const std::string kUnready = "phase: Running, conditions: [{type: Ready, status: 'False'}]";
// Three of five are healthy.
const std::string kFivePods =
    guarded_pod("a") + guarded_pod("b", "phase: Running") +
    guarded_pod("c", "phase: Running, conditions: [{type: Ready, status: 'True'}]") +
    guarded_pod("d", kUnready) + guarded_pod("e", "phase: Pending");

TEST(Budgets, APodIsReadyUnlessItsStatusSaysOtherwise) {
  const Snapshot snapshot = loaded(kFivePods).value();
  std::vector<PodHealth> healths;
  healths.reserve(snapshot.pods.size());
  for (const Pod& one : snapshot.pods) healths.push_back(one.health);
  EXPECT_THAT(healths, ElementsAre(PodHealth::kReady, PodHealth::kReady, PodHealth::kReady,
                                   PodHealth::kUnready, PodHealth::kPending));
}

TEST(Budgets, AManifestGetsTheStatusThatItsPodsGiveIt) {
  for (const auto& [spec, allowed, lets_unready_go] :
       {std::tuple("minAvailable: 1", 2, true),
        {"minAvailable: 0", 3, false},
        {"minAvailable: 50%", 0, true},
        {"minAvailable: 4", 0, false},
        {"minAvailable: 4, unhealthyPodEvictionPolicy: AlwaysAllow", 0, true},
        {"maxUnavailable: 3", 1, true},
        {"maxUnavailable: 61%", 2, true},
        {"maxUnavailable: 1", 0, false},
        {"", 0, false}}) {
    const DisruptionBudget read = budget_in(budget(spec) + kFivePods);
    EXPECT_EQ(read.allowed, allowed) << spec;
    EXPECT_EQ(read.lets_unready_go, lets_unready_go) << spec;
  }
}

TEST(Budgets, AStatedStatusHoldsUnlessKubectlMadeItUp) {
  const auto allowed = [](const std::string& status) {
    return budget_in(budget("minAvailable: 1", "status: {" + status + "}") + kFivePods).allowed;
  };
  EXPECT_EQ(allowed("disruptionsAllowed: 0"), 0);
  EXPECT_EQ(allowed("disruptionsAllowed: 7"), 7);
  EXPECT_EQ(allowed("currentHealthy: 0, desiredHealthy: 0, disruptionsAllowed: 0, expectedPods: 0"),
            2);
  EXPECT_EQ(budget_in(budget("minAvailable: 1") + budget("", "status: {disruptionsAllowed: 7}") +
                      kFivePods)
                .allowed,
            7);
}

TEST(Budgets, ARelativeOneNeedsPodsWhoseControllerHasAScale) {
  for (const auto& [owner, cause] :
       {std::pair("Job", "belongs to a Job"), {"", "has no controller"}}) {
    const Snapshot snapshot =
        loaded(budget("maxUnavailable: 1") + guarded_pod("p", "", owner)).value();
    EXPECT_EQ(snapshot.objects.at(0).as<DisruptionBudget>()->allowed, 0);
    EXPECT_THAT(snapshot.warnings, ElementsAre(AllOf(HasSubstr("default/b"), HasSubstr(cause))));
    EXPECT_EQ(budget_in(budget("minAvailable: 0") + guarded_pod("p", "", owner)).allowed, 1);
  }
}

TEST(Budgets, ASpecThatTheServerRefusesIsAnError) {
  for (const char* spec : {"minAvailable: half", "maxUnavailable: 101%", "minAvailable: -1",
                           "minAvailable: 1, maxUnavailable: 1"}) {
    const Result<Snapshot> snapshot = loaded(budget(spec));
    ASSERT_FALSE(snapshot) << spec;
    EXPECT_THAT(snapshot.error().message,
                AllOf(HasSubstr("in.yaml:2:"), HasSubstr("PodDisruptionBudget b: spec")));
  }
}

}  // namespace
}  // namespace platoon::test
