// A server that is set up unlike the shared one: with client certificates, and with DRA in the
// versions of older releases.
#include <fmt/format.h>

#include <filesystem>

#include "live/live_test.h"

namespace platoon::test {
namespace {

// Writes NAME.crt and NAME.key, signed by itself.
void make_certificate(const std::string& name, const std::string& subject) {
  output_of({find_program("openssl").value_or(""), "req", "-x509", "-newkey", "ec", "-pkeyopt",
             "ec_paramgen_curve:prime256v1", "-nodes", "-subj", subject, "-out", name + ".crt",
             "-keyout", name + ".key"});
}

class OtherServer : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (!ControlPlane::missing().empty()) return;
    folder.emplace();
    make_certificate(folder->path() + "/good", "/O=system:masters/CN=good");
    make_certificate(folder->path() + "/stale", "/O=system:masters/CN=stale");
    plane.emplace(std::vector<std::string>{
        "--client-ca-file=" + folder->path() + "/good.crt", "--feature-gates=DRADeviceTaints=true",
        "--runtime-config=resource.k8s.io/v1=false,resource.k8s.io/v1beta1=true,resource.k8s.io/"
        "v1alpha3=true"});
  }
  static void TearDownTestSuite() {
    plane.reset();
    folder.reset();
  }
  void SetUp() override { REQUIRE_CONTROL_PLANE(); }

  static inline std::optional<TempDir> folder;
  static inline std::optional<ControlPlane> plane;
};

TEST_F(OtherServer, RotatedFilesAreReadAgain) {
  const auto put = [](const std::string& from, const std::string& to) {
    folder->write(to, read_file(from.starts_with('/') ? from : folder->path() + '/' + from));
  };
  put("stale.crt", "ca");
  put("stale.crt", "crt");
  put("stale.key", "key");
  const std::string kubeconfig = folder->write("kubeconfig", fmt::format(R"(current-context: c
contexts: [{{name: c, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: 'https://127.0.0.1:{}', certificate-authority: ca}}}}]
users: [{{name: u, user: {{client-certificate: crt, client-key: key}}}}])",
                                                                         plane->port()));
  const auto client = kube::Client::create(kube::load_connection(kubeconfig, {}).value()).value();
  const auto ask = [&] { return client->send({.path = "/api/v1/nodes"}).describe(); };
  EXPECT_THAT(ask(), HasSubstr("certificate"));
  put(plane->ca_file(), "ca");
  ask();
  EXPECT_THAT(ask(), StartsWith("HTTP 401"));
  put("good.crt", "crt");
  EXPECT_THAT(ask(), AllOf(StartsWith("HTTP 401"), HasSubstr("not that of the certificate")));
  put("good.key", "key");
  EXPECT_THAT(ask(), StartsWith("HTTP 200"));
}

// The taint rule is in yet another version, and it takes the device that would come first.
TEST_F(OtherServer, DevicesAreReadAndAllocatedInTheVersionsThatItHas) {
  LiveCluster cluster(*plane);
  cluster.add_node("n1", 0);
  cluster.apply(R"(
{apiVersion: resource.k8s.io/v1beta1, kind: DeviceClass, metadata: {name: c}, spec: {}}
---
{apiVersion: resource.k8s.io/v1beta1, kind: ResourceSlice, metadata: {name: s},
 spec: {driver: d.example, nodeName: n1, pool: {name: p, resourceSliceCount: 1}, devices: [
   {name: a, basic: {attributes: {fast: {bool: false}}}}, {name: b, basic: {attributes: {fast: {bool: true}}}},
   {name: c, basic: {attributes: {fast: {bool: true}}}}]}}
---
{apiVersion: resource.k8s.io/v1alpha3, kind: DeviceTaintRule, metadata: {name: r},
 spec: {deviceSelector: {device: b}, taint: {key: broken, effect: NoSchedule}}}
---
{apiVersion: resource.k8s.io/v1beta1, kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [
   {name: r, deviceClassName: c, selectors: [{cel: {expression: 'device.attributes["d.example"].fast'}}]}]}}})");
  cluster.add_pod(
      {"p", 0, R"({"spec": {"resourceClaims": [{"name": "c", "resourceClaimName": "c"}]}})"});
  const std::string recording = folder->path() + "/recording.jsonl";
  output_of(
      {binary_path("platoon"), "record", "--kubeconfig", plane->kubeconfig(), "--to", recording});
  EXPECT_THAT(output_of({binary_path("platoon"), "simulate", recording, "-o", "json"}),
              HasSubstr(R"("device": "c")"));
  const auto platoon = cluster.start_platoon();
  ASSERT_TRUE(eventually([&] { return cluster.bound() == 1; })) << platoon->errors();
  EXPECT_THAT(cluster.call("GET", "/apis/resource.k8s.io/v1beta1/resourceclaims"),
              HasSubstr(R"("device":"c")"));
}

}  // namespace
}  // namespace platoon::test
