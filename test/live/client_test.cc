#include <mutex>
#include <thread>

#include "codec/objects.h"
#include "kubeclient/reflector.h"
#include "live/live_test.h"

namespace platoon::test {
namespace {

using Client = LiveTest;

int status_with(const kube::Connection& connection) {
  return kube::Client::create(connection).value()->send({.path = "/api/v1/nodes"}).status;
}

TEST_F(Client, VerifiesTheServersCertificateAndName) {
  const kube::Connection& good = cluster->plane().connection();
  EXPECT_EQ(status_with(good), 200);
  kube::Connection changed = good;
  changed.ca = {};
  EXPECT_EQ(status_with(changed), 0);
  changed.insecure = true;
  EXPECT_EQ(status_with(changed), 200);
  changed = good;
  changed.tls_server_name = "other.example";
  EXPECT_EQ(status_with(changed), 0);
  changed.tls_server_name = "kubernetes.default";
  EXPECT_EQ(status_with(changed), 200);
}

TEST_F(Client, UsesThePodsServiceAccountAndFollowsItsToken) {
  const TempDir folder;
  folder.write("ca.crt", read_file(cluster->plane().ca_file()));
  folder.write("token", "expired");
  const auto client =
      kube::Client::create(
          kube::load_connection("", {.service_host = "127.0.0.1",
                                     .service_port = std::to_string(cluster->plane().port()),
                                     .service_account_dir = folder.path()})
              .value())
          .value();
  const auto status = [&] { return client->send({.path = "/api/v1/nodes"}).status; };
  EXPECT_EQ(status(), 401);
  folder.write("token", cluster->plane().connection().token + '\n');
  EXPECT_TRUE(eventually([&] { return status() == 200; }, std::chrono::seconds(10)));
  std::remove((folder.path() + "/token").c_str());
  EXPECT_EQ(status(), 200);
}

TEST_F(Client, TakesCredentialsFromAnExecPlugin) {
  kube::Connection connection = cluster->plane().connection();
  const std::string version = "client.authentication.k8s.io/v1";
  connection.exec = {
      version,
      {"echo", R"({"kind": "ExecCredential", "apiVersion": ")" + version +
                   R"(", "status": {"token": ")" + std::exchange(connection.token, "") + "\"}}"}};
  EXPECT_EQ(status_with(connection), 200);
}

TEST_F(Client, ListsInPagesAndThenWatches) {
  cluster->add_nodes(7);
  std::mutex mutex;
  std::set<std::string> names;
  size_t at_sync = 0;
  const auto locked = [&](const auto& action) {
    const std::lock_guard lock(mutex);
    return action();
  };
  kube::Reflector reflector(
      cluster->plane().client(), {.path = "/api/v1/nodes", .page_size = 2},
      {[&](const kube::Identity& /*id*/, std::string_view bytes, bool protobuf) {
         EXPECT_TRUE(protobuf);
         locked([&] { names.insert(decode_node({bytes, protobuf}).value().value.name); });
       },
       [&](const kube::Identity& id) { locked([&] { names.erase(id.name); }); },
       [&](int /*round*/) { locked([&] { at_sync = names.size(); }); }});
  const std::jthread thread([&](const std::stop_token& stop) { reflector.run(stop); });
  ASSERT_TRUE(eventually([&] { return locked([&] { return at_sync == 7; }); }));
  cluster->call("DELETE", "/api/v1/nodes/n3");
  cluster->add_node("new");
  EXPECT_TRUE(eventually(
      [&] { return locked([&] { return names.contains("new") && !names.contains("n3"); }); }));
}

// A wrong field number would silently drop a constraint.
TEST_F(Client, ProtobufAndJsonGiveTheSameModel) {
  cluster->add_node(
      "n1", 8,
      R"({"spec": {"unschedulable": true, "taints": [{"key": "k", "value": "v", "effect": "NoExecute"}]},
    "status": {"images": [{"names": ["train:1"], "sizeBytes": 99}]}})");
  cluster->apply(read_file(source_path("test/live/full_pod.yaml")));
  const auto both = [&](const std::string& path, const auto& decode) {
    const std::string body =
        cluster->plane().client().send({.path = path, .accept_protobuf = true}).body;
    auto from_wire = decode({kube::unwrap(body), true}).value().value;
    EXPECT_TRUE(from_wire == decode({cluster->call("GET", path), false}).value().value) << path;
    return from_wire;
  };
  EXPECT_THAT(both("/api/v1/nodes/n1", decode_node).taints, SizeIs(1));
  const Pod pod = both(cluster->pods_path() + "/full", decode_pod);
  EXPECT_EQ(amount_of(pod.demand.requests, kCpu), 5000);
  EXPECT_THAT(pod.demand.host_ports, SizeIs(1));
}

}  // namespace
}  // namespace platoon::test
