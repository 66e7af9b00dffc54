// The table of answers, against what the real server says to the daemon's own requests.
#include <fmt/format.h>
#include <httplib.h>

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "live/answers.h"
#include "live/live_test.h"
#include "live/requests.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;
using enum Answer::Effect;
using enum Answer::Weight;

constexpr const char* kAdmission = "/apis/admissionregistration.k8s.io/v1/";

class Answers : public LiveTest {
 protected:
  void TearDown() override {
    if (!cluster) return;
    for (const char* plural :
         {"validatingwebhookconfigurations", "validatingadmissionpolicybindings"})
      cluster->call("DELETE", std::string(kAdmission) + plural);
    cluster->call("DELETE", budgets());
  }

  PodRef add(const std::string& name, const std::string& node = "") {
    cluster->add_pod({name, 1, Json{{"spec", {{"nodeName", node}}}}.dump()});
    if (!node.empty()) {
      cluster->call(
          "PATCH", cluster->pods_path() + '/' + name + "/status",
          R"({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}})");
    }
    return {cluster->pods()[name].uid, cluster->ns(), name};
  }

  std::string budgets() {
    return "/apis/policy/v1/namespaces/" + cluster->ns() + "/poddisruptionbudgets";
  }

  Answer send(const Write& write, kube::Client* client = nullptr) {
    const kube::Response response =
        (client != nullptr ? *client : cluster->plane().client()).send(to_request(write, "test"));
    said = response.describe();
    return answer_to({write, response.status, said, response.is_bare});
  }
  static EvictionWrite eviction(PodRef pod, bool is_dry_run = true) {
    return {.victim = {std::move(pod)}, .is_dry_run = is_dry_run};
  }
  std::string rules() {
    return R"([{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding, pods/eviction]}])";
  }
  // Admission learns of its settings a moment after they are written.
  [[nodiscard]] bool becomes(const Write& write, Answer expected) {
    return eventually([&] { return send(write) == expected; }, std::chrono::seconds(20));
  }

  std::string said;
};

TEST_F(Answers, OfStorage) {
  const PodRef running = add("running", "n1");
  const PodRef waiting = add("waiting");
  const auto earlier = [](PodRef pod) {
    pod.uid = "an-earlier-one";
    return pod;
  };
  const PodRef absent = {"uid", cluster->ns(), "absent"};
  for (const Write& write : std::vector<Write>{
           Bind{absent, "n1"}, Bind{earlier(waiting), "n1"}, eviction(absent),
           eviction(absent, false), eviction(earlier(running)), eviction(earlier(running), false),
           StartNote{absent, 1}, StartNote{earlier(running), 1},
           OwnerCheck{"Job:" + cluster->ns() + "/absent", "/apis/batch/v1/jobs"}}) {
    EXPECT_EQ(send(write).effect, kGone) << said;
  }
  EXPECT_EQ(
      send(OwnerCheck{"Thing:" + cluster->ns() + "/a", "/apis/absent.example/v1/things"}).effect,
      kNone)
      << said;
  EXPECT_EQ(send(ConditionWrite{.pod = waiting, .version = "1"}), (Answer{kNone, kVerdict}))
      << said;
  EXPECT_EQ(send(Bind{waiting, "n1"}).effect, kDone) << said;
  EXPECT_EQ(send(Bind{waiting, "n1"}), (Answer{kUnknown, kNoise})) << said;
  for (int i = 0; i < 2; ++i) EXPECT_EQ(send(eviction(running, false)).effect, kDone) << said;
}

TEST_F(Answers, OfANamespaceThatIsBeingDeleted) {
  const Write write = eviction(add("p", "n1"));
  cluster->call("DELETE", "/api/v1/namespaces/" + cluster->ns());
  EXPECT_TRUE(becomes(write, {kGone})) << said;
}

TEST_F(Answers, OfBudgets) {
  const Write write = eviction(add("p", "n1"));
  const auto add_budget = [&](const std::string& name) {
    cluster->call("POST", budgets(),
                  Json{{"metadata", {{"name", name}}},
                       {"spec", {{"minAvailable", 1}, {"selector", Json::object()}}}}
                      .dump());
  };
  const auto expect_verdict = [&](const char* status) {
    EXPECT_EQ(send(write), (Answer{kNone, kVerdict})) << said;
    EXPECT_THAT(said, StartsWith(status));
  };
  add_budget("one");
  expect_verdict("HTTP 429");  // Its controller has not seen it yet.
  cluster->call("PATCH", budgets() + "/one/status", R"({"status": {"observedGeneration": 1}})");
  expect_verdict("HTTP 429");
  Json crowded = {{"status", {{"disruptionsAllowed", 1}}}};
  for (int i = 0; i <= 2000; ++i)
    crowded["status"]["disruptedPods"][std::to_string(i)] = "2025-01-01T00:00:00Z";
  cluster->call("PATCH", budgets() + "/one/status", crowded.dump());
  expect_verdict("HTTP 403");
  add_budget("two");
  expect_verdict("HTTP 500");
}

TEST_F(Answers, OfAuthenticationAndRbac) {
  const Write write = eviction(add("p", "n1"));
  cluster->call("POST", "/api/v1/namespaces/" + cluster->ns() + "/serviceaccounts",
                R"({"metadata": {"name": "nobody"}})");
  kube::Connection connection =
      kube::load_connection(cluster->plane().kubeconfig_for(cluster->ns(), "nobody"), {}).value();
  EXPECT_EQ(send(write, kube::Client::create(connection).value().get()), (Answer{kNone, kFault}))
      << said;
  connection.token = "expired";
  EXPECT_EQ(send(write, kube::Client::create(connection).value().get()), (Answer{kNone, kNoise}))
      << said;
  connection.server.port = free_port();
  EXPECT_EQ(send(write, kube::Client::create(connection).value().get()), (Answer{kUnknown, kNoise}))
      << said;
}

TEST_F(Answers, OfAPolicy) {
  const Write write = eviction(add("p", "n1"));
  cluster->plane().apply(fmt::format(R"(
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: answers}},
  spec: {{matchConstraints: {{resourceRules: {}}}, validations: [{{expression: 'false', reason: Forbidden}}]}}}}
---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: answers}},
  spec: {{policyName: answers, validationActions: [Deny],
          matchResources: {{namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {}}}}}}}}}}})",
                                     rules(), cluster->ns()));
  EXPECT_TRUE(becomes(write, {kNone, kVerdict})) << said;
  EXPECT_EQ(send(Bind{add("q"), "n1"}), (Answer{kNone, kVerdict})) << said;
}

TEST_F(Answers, OfAWebhookThatKnowsADryRun) {
  const Write write = eviction(add("p", "n1"));
  const std::string& certificate = cluster->plane().ca_file();
  httplib::SSLServer webhook(certificate.c_str(), cluster->plane().key_file().c_str());
  std::atomic<bool> is_broken = false;
  webhook.Post("/", [&](const httplib::Request& request, httplib::Response& response) {
    Json review = Json::parse(request.body);
    review["response"] = {
        {"uid", review["request"]["uid"]},
        {"allowed", false},
        {"status", {{"code", 429}, {"message", "dryRun=" + review["request"]["dryRun"].dump()}}}};
    response.set_content(is_broken ? "?" : review.dump(), "application/json");
  });
  const int port = webhook.bind_to_any_port("127.0.0.1");
  const std::jthread serving([&] { webhook.listen_after_bind(); });
  cluster->plane().apply(fmt::format(R"(
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: answers}},
  webhooks: [{{name: a.b.example, rules: {}, sideEffects: NoneOnDryRun, admissionReviewVersions: [v1],
               namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {}}}}},
               clientConfig: {{url: 'https://127.0.0.1:{}/', caBundle: '{}'}}}}]}})",
                                     rules(), cluster->ns(), port,
                                     absl::Base64Escape(read_file(certificate))));
  EXPECT_TRUE(becomes(write, {kNone, kVerdict})) << said;
  EXPECT_THAT(said, HasSubstr("dryRun=true"));
  is_broken = true;
  EXPECT_EQ(send(write), (Answer{kNone, kFault})) << said;
  webhook.stop();
}

}  // namespace
}  // namespace platoon::test
