// Faults that a real API server cannot be made to produce.

#include <httplib.h>

#include <atomic>
#include <thread>

#include "harness/process.h"
#include "kubeclient/discovery.h"
#include "kubeclient/reflector.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

class FakeServer : public testing::Test {
 protected:
  std::unique_ptr<kube::Client> start(kube::RateLimit limit = {}) {
    const int port = server.bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server.listen_after_bind(); });
    EXPECT_TRUE(eventually([this] { return server.is_running(); }));
    return kube::Client::create({.server = {.tls = false, .host = "127.0.0.1", .port = port}},
                                limit)
        .value();
  }

  void TearDown() override {
    server.stop();
    thread_.join();
  }

  httplib::Server server;
  std::atomic<int> calls = 0;

 private:
  std::thread thread_;
};

TEST_F(FakeServer, ASilentWatchIsDroppedAndAnExpiredOneListsAgain) {
  std::atomic<int> lists = 0;
  server.Get("/pods", [&](const httplib::Request& request, httplib::Response& response) {
    if (!request.has_param("watch")) {
      const std::string uid = ++lists == 1 ? "old" : "new";
      response.set_content(
          R"({"metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "p", "uid": ")" +
              uid + "\"}}]}",
          "application/json");
    } else if (++calls == 2) {
      response.set_content(R"({"type": "ERROR", "object": {"kind": "Status", "code": 410}})"
                           "\n",
                           "application/json");
    } else {
      response.set_chunked_content_provider(
          "application/json", [](size_t /*offset*/, httplib::DataSink& sink) {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            return sink.is_writable();
          });
    }
  });
  const auto client = start();
  std::vector<std::string> seen;
  std::stop_source stop;
  kube::Reflector(*client, {.path = "/pods", .watch_time = std::chrono::seconds(1)},
                  {[&](const kube::Identity& id, std::string_view /*bytes*/, bool /*protobuf*/) {
                     seen.push_back('+' + id.uid);
                   },
                   [&](const kube::Identity& id) { seen.push_back('-' + id.uid); },
                   [&](int /*round*/) {
                     if (lists > 1) stop.request_stop();
                   }})
      .run(stop.get_token());
  EXPECT_THAT(seen, ElementsAre("+old", "-old", "+new"));
}

TEST_F(FakeServer, AWriteIsSentAgainAfterTooManyRequestsButNotAfterAnUnknownOutcome) {
  server.Post("/binding", [&](const httplib::Request& /*request*/, httplib::Response& response) {
    response.status = ++calls == 1 ? 429 : 500;
    if (calls == 1) response.set_header("Retry-After", "1");
  });
  EXPECT_EQ(start()->send({"POST", "/binding", "{}"}).status, 500);
  EXPECT_EQ(calls, 2);
}

TEST_F(FakeServer, AKindThatWasListedIsEmptiedOnlyIfItStaysAbsent) {
  server.Get("/things", [&](const httplib::Request& request, httplib::Response& response) {
    response.status = request.has_param("watch") ? 404 : 200;
    response.set_content(
        R"({"metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "a"}}]})",
        "application/json");
  });
  const auto client = start();
  std::stop_source stop;
  // It is there, is absent once, is there again, and goes for good.
  const auto locate = [&](const std::stop_token& /*stop*/) -> Result<std::string> {
    const int call = ++calls;
    return call == 1 || call == 3 ? "/things" : "";
  };
  kube::Reflector(
      *client,
      {.path = "/things",
       .optional = true,
       .locate = locate,
       .loss_time = std::chrono::milliseconds(50)},
      {[](const kube::Identity& /*id*/, std::string_view /*bytes*/, bool /*protobuf*/) {},
       [&](const kube::Identity& /*id*/) { stop.request_stop(); }, [](int /*round*/) {}})
      .run(stop.get_token());
  EXPECT_EQ(calls, 5);
}

TEST_F(FakeServer, AWebPageIsNoSuccessAndNoVerdict) {
  server.Post("/", [&](const httplib::Request& /*request*/, httplib::Response& response) {
    response.status = ++calls == 1 ? 200 : 403;
    response.set_content("<p>Please log in", "text/html");
  });
  const auto client = start();
  EXPECT_EQ(client->send({"POST", "/", "{}"}).status, 0);
  EXPECT_TRUE(client->send({"POST", "/", "{}"}).is_bare);
}

TEST_F(FakeServer, NothingLeavesBeyondTheRateLimitOrWithoutLeave) {
  server.Get(
      "/", [&](const httplib::Request& /*request*/, httplib::Response& /*response*/) { ++calls; });
  const auto client = start({.qps = 0.001, .burst = 3});
  EXPECT_EQ(client->send({.path = "/", .may_send = [] { return false; }}).status, 0);
  EXPECT_EQ(calls, 0);
  const std::jthread sender([&](const std::stop_token& stop) {
    while (client->send({.path = "/"}, stop).ok()) {
    }
  });
  EXPECT_TRUE(eventually([&] { return calls >= 2; }));
  EXPECT_FALSE(eventually([&] { return calls > 3; }, std::chrono::milliseconds(300)));
}

TEST_F(FakeServer, OneThreadHasManyRequestsOutWithTheRulesOfASingleOne) {
  std::atomic<int> arrived = 0;
  std::atomic<bool> may_answer = false;
  server.Get("/together", [&](const httplib::Request& /*request*/, httplib::Response& response) {
    ++arrived;
    response.status = eventually([&] { return arrived == 3; }) ? 200 : 500;
  });
  server.Get("/busy", [&](const httplib::Request& /*request*/, httplib::Response& response) {
    response.status = ++calls == 1 ? 429 : 202;
    response.set_header("Retry-After", "1");
  });
  server.Get("/silent", [&](const httplib::Request& /*request*/, httplib::Response& /*response*/) {
    EXPECT_TRUE(eventually([&] { return may_answer.load(); }));
  });
  const auto client = start({.qps = 0.001, .burst = 8});
  kube::Multiplexer out(*client);
  std::vector<std::string> ends;
  const auto note = [&](const kube::Response& response) {
    ends.push_back(response.status == 0 ? response.error : std::to_string(response.status));
  };
  for (int i = 0; i < 3; ++i) out.start({.path = "/together"}, note);
  out.start({.path = "/busy"}, note);
  out.start({.path = "/busy", .may_send = [] { return false; }}, note);
  out.start({.path = "/silent", .timeout = std::chrono::milliseconds(100)}, note);
  out.start({.path = "/silent"}, note);
  std::stop_source stop;
  while (out.size() > 1) out.advance({}, stop.get_token());
  // The burst is spent.
  out.start({.path = "/busy"}, note);
  out.wake();
  out.advance({}, stop.get_token());
  stop.request_stop();
  out.advance({}, stop.get_token());
  may_answer = true;
  EXPECT_THAT(
      ends, testing::UnorderedElementsAre("200", "200", "200", "202", "no longer allowed to write",
                                          "Timeout was reached", "stopped", "stopped"));
  EXPECT_EQ(calls, 2);
}

TEST_F(FakeServer, WatchersThatAskTogetherShareOneDiscovery) {
  server.Get("/apis", [&](const httplib::Request& /*request*/, httplib::Response& response) {
    ++calls;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    response.set_content(R"({"groups": []})", "application/json");
  });
  const auto client = start();
  kube::Discovery discovery(*client);
  std::vector<std::jthread> askers(6);
  for (std::jthread& asker : askers)
    asker = std::jthread([&] { EXPECT_EQ(discovery.version_of("g", "things", {}, {}, {}), ""); });
  askers.clear();
  EXPECT_EQ(calls, 1);
}

TEST(Kubeconfig, TheFirstFileToDefineAnEntryWins) {
  const TempDir folder;
  folder.write("sub/token", "secret");
  const std::string first =
      folder.write("sub/a", "current-context: c\nusers: [{name: u, user: {tokenFile: token}}]\n");
  const std::string second = folder.write("b", R"(current-context: other
contexts: [{name: c, context: {cluster: k, user: u}}]
users: [{name: u, user: {token: loses}}]
clusters: [{name: k, cluster: {server: "https://[::1]:6443/prefix/"}}])");
  const kube::Connection connection =
      kube::load_connection("", {.kubeconfig = first + ":/absent:" + second}).value();
  EXPECT_EQ(connection.token_file, folder.path() + "/sub/token");
  EXPECT_EQ(connection.server.text(), "https://[::1]:6443/prefix");
  EXPECT_THAT(kube::load_connection(second, {}).error().message,
              AllOf(HasSubstr(second), HasSubstr("other")));
}

}  // namespace
}  // namespace platoon::test
