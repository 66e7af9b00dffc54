// Who may use the console. These need no browser.

#include <httplib.h>

#include "console/browser.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

class ConsoleGuard : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(console.stop(), 0) << console.process.errors(); }

  int get(const std::string& path, httplib::Headers headers = {}) {
    headers.emplace("Authorization", "Bearer " + console.token);
    const httplib::Result answer = client.Get(path, headers);
    return answer ? answer->status : 0;
  }

  const std::string snapshot = source_path("examples/sick-node.yaml");
  Console console{{snapshot}};
  httplib::Client client{"127.0.0.1", console.port};
};

TEST_F(ConsoleGuard, EveryAnswerNeedsTheToken) {
  const Console other({snapshot});
  EXPECT_THAT(console.token, SizeIs(32));
  for (const std::string name : {"status", "cluster", "forecast", "job", "queues", "usage"}) {
    const std::string path = "/api/" + name + "?name=default/train";
    EXPECT_EQ(get(path), 200) << name;
    EXPECT_EQ(client.Get(path + "&token=" + console.token)->status, 401) << name;
    for (const std::string& wrong : {other.token, console.token.substr(0, 31), std::string()})
      EXPECT_EQ(client.Get(path, {{"Authorization", "Bearer " + wrong}})->status, 401) << name;
  }
  EXPECT_EQ(client.Post("/api/what-if", job_manifest("new", 1), "text/plain")->status, 401);
  EXPECT_THAT(client.Get("/")->body, Not(HasSubstr(console.token)));
}

// The connections all go to the console. Only the headers differ.
TEST_F(ConsoleGuard, RefusesOtherHostsAndOrigins) {
  const std::string port = ':' + std::to_string(console.port);
  for (const char* path : {"/", "/api/cluster"}) {
    for (const char* host : {"localhost:8080", "127.0.0.1", "[::1]:9"})
      EXPECT_EQ(get(path, {{"Host", host}}), 200) << host;
    for (const char* host : {"site.example", "127.0.0.1.example", "localhost.example"})
      EXPECT_EQ(get(path, {{"Host", host + port}}), 403) << host;
    EXPECT_EQ(get(path, {{"Origin", console.origin}}), 200);
    for (const char* origin : {"http://site.example", "http://127.0.0.1:1", "null"})
      EXPECT_EQ(get(path, {{"Origin", origin}}), 403) << origin;
  }
  EXPECT_EQ(client.Options("/api/cluster")->status, 405);
}

TEST_F(ConsoleGuard, ConfinesThePageAndSetsNoCookie) {
  const httplib::Result page = client.Get("/jobs");
  EXPECT_THAT(page->get_header_value("Content-Security-Policy"),
              AllOf(StartsWith("default-src 'none'"), HasSubstr("frame-ancestors 'none'"),
                    Not(HasSubstr("unsafe"))));
  EXPECT_EQ(page->get_header_value("Referrer-Policy"), "same-origin");
  EXPECT_FALSE(page->has_header("Set-Cookie"));
}

TEST_F(ConsoleGuard, RefusesBadQuestions) {
  const std::pair<const char*, int> cases[] = {
      {"/nothing", 404},           {"/api/nothing", 404},      {"/api/job?name=a/b", 404},
      {"/api/job", 404},           {"/api/what-if", 400},      {"/api/cluster?at=noon", 400},
      {"/api/usage?days=-1", 400}, {"/api/usage?days=x", 400}, {"/api/usage?days=9999", 400}};
  for (const auto& [path, status] : cases) EXPECT_EQ(get(path), status) << path;
}

TEST_F(ConsoleGuard, ListensOnlyOnLoopbackAndSaysWhatIsWrong) {
  const std::tuple<std::vector<std::string>, int, const char*> cases[] = {
      {{snapshot, "--listen=0.0.0.0:0"}, 2, "is not on loopback"},
      {{snapshot, "--listen=:0"}, 2, "is not on loopback"},
      {{snapshot, "--listen=[::]:0"}, 2, "is not on loopback"},
      {{snapshot, "--listen=8080"}, 2, "is not HOST:PORT"},
      {{snapshot, "--listen=127.0.0.1:" + std::to_string(console.port)}, 1, "cannot listen"},
      {{snapshot + ".gone"}, 2, "sick-node.yaml.gone"}};
  for (auto [command, status, message] : cases) {
    command.insert(command.begin(), {binary_path("platoon"), "console"});
    Process process(command);
    EXPECT_EQ(process.wait(), status) << command.back();
    EXPECT_THAT(process.errors(), HasSubstr(message));
    EXPECT_EQ(process.output(), "");
  }
}

}  // namespace
}  // namespace platoon::test
