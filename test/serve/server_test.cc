#include "serve/server.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <list>

#include "harness/process.h"
#include "kubeclient/client.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using serve::Server;

// A client that says only what the test tells it to.
class RawClient {
 public:
  RawClient(int port, const std::string& text, const char* from = "127.0.0.1")
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval patience = {.tv_sec = 30};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {inet_addr(from)}};
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    say(text);
  }
  ~RawClient() { close(socket_); }

  void say(const std::string& text) const { send(socket_, text.data(), text.size(), MSG_NOSIGNAL); }

  // Reads up to `end`, or until the server hangs up.
  std::string hear(const std::string& end = "never") const {
    std::string heard;
    for (char byte = 0; !heard.ends_with(end) && recv(socket_, &byte, 1, 0) == 1;) heard += byte;
    return heard;
  }

 private:
  int socket_;
};

std::string get_of(const std::string& path) {
  return "GET " + path + " HTTP/1.1\r\nHost: x\r\n\r\n";
}

// /quick is answered at once, /stuck holds a worker until the server stops, and the rest is echoed.
class Serving : public testing::Test {
 protected:
  void start(bool with_tls = false, size_t most_body_bytes = 0) {
    const serve::Listener listener = serve::listen_on({.host = "127.0.0.1", .port = 0}).value();
    port = listener.address.port;
    pair = with_tls ? std::optional(serve::self_signed_pair().value()) : std::nullopt;
    const auto at_once = [](const serve::Request& request) {
      return request.path == "/quick" ? std::optional(serve::Response{200, "ok"}) : std::nullopt;
    };
    const auto on_worker = [this](serve::Request request, const std::stop_token& stop) {
      if (request.path == "/stuck") {
        ++stuck;
        kube::sleep_for(std::chrono::hours(1), stop);
      }
      return serve::Response{
          200, request.path + request.query["q"] + request.headers["x-h"] + request.body + '.'};
    };
    server = Server::start(listener, {at_once, on_worker, most_body_bytes}, pair).value();
  }

  kube::Response get(const std::string& path) {
    return kube::Client::create(
               {.server = {.tls = pair.has_value(), .host = "127.0.0.1", .port = port},
                .ca = {pair ? pair->certificates : ""}})
        .value()
        ->send({.path = path, .timeout = std::chrono::seconds(30)});
  }

  std::atomic<size_t> stuck = 0;
  int port = 0;
  std::optional<serve::KeyPair> pair;
  std::unique_ptr<Server> server;
};

TEST_F(Serving, ReadsRequestsAndKeepsTheConnection) {
  start();
  const RawClient client(port, "GET /a%20b?q=%26&bare HTTP/1.1\r\nX-H: one\r\nx-h: two\r\n\r\n");
  EXPECT_THAT(client.hear("one."), AllOf(StartsWith("HTTP/1.1 200"), EndsWith("\n/a b&one.")));
  client.say("HEAD /head HTTP/1.1\r\n\r\n" + get_of("/next"));
  EXPECT_THAT(client.hear("/next."), AllOf(EndsWith("/next."), Not(HasSubstr("/head"))));
}

TEST_F(Serving, TakesBodiesUpToItsLimit) {
  start(false, 4);
  const std::string post = "POST /p HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n";
  const RawClient client(port, post + "Content-Length: 4\r\n\r\nwxyz");
  EXPECT_THAT(client.hear("z."), EndsWith("\n/pwxyz."));
  client.say(chunked + "2\r\ncd\r\n0\r\n\r\n");
  EXPECT_THAT(client.hear("d."), EndsWith("\n/pabcd."));
  EXPECT_EQ(RawClient(port, chunked + "3\r\ncde\r\n0\r\n\r\n").hear("\r\n"), "");
  EXPECT_THAT(RawClient(port, post + "Content-Length: 5\r\n\r\n").hear("\r\n"),
              StartsWith("HTTP/1.1 413"));
}

TEST_F(Serving, RefusesWhatItDoesNotServeAndGoesOn) {
  start();
  const std::pair<std::string, std::string> cases[] = {
      {"POST /quick HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n", "HTTP/1.1 405"},
      {"GET /quick HTTP/1.1\r\nContent-Length: 2\r\n\r\nab", ""},
      {"GET /quick HTTP/1.1\r\nno colon\r\n\r\n", "HTTP/1.1 400"},
      {"GET /quick HTTP/1.1\r\nX: " + std::string(40'000, 'x'), "HTTP/1.1 431"}};
  for (const auto& [request, answer] : cases) {
    EXPECT_EQ(RawClient(port, request).hear("\r\n").substr(0, 12), answer) << request.substr(0, 50);
    EXPECT_EQ(get("/quick").body, "ok");
  }
}

TEST_F(Serving, AnswersBesideMoreSlowClientsThanItHasRoomFor) {
  const std::string half_a_handshake("\x16\x03\x01\x02\x00\x01", 6);
  for (const bool with_tls : {false, true}) {
    for (const std::string& said :
         {std::string(), with_tls ? half_a_handshake : "GET / HTTP/1.1\r\nX: "}) {
      start(with_tls);
      std::list<RawClient> crowd;
      while (crowd.size() < 2 * Server::kMostConnections) crowd.emplace_back(port, said);
      EXPECT_EQ(get("/quick").body, "ok") << with_tls << said;
      EXPECT_EQ(get("/other").body, "/other.") << with_tls << said;
    }
  }
}

TEST_F(Serving, ACrowdFromOneHostDoesNotDisplaceAnother) {
  start();
  const RawClient patient(port, "");
  std::list<RawClient> crowd;
  while (crowd.size() < 2 * Server::kMostConnections) crowd.emplace_back(port, "", "127.0.0.2");
  ASSERT_TRUE(get("/quick").ok());
  patient.say(get_of("/quick"));
  EXPECT_THAT(patient.hear("\nok"), EndsWith("\nok"));
}

TEST_F(Serving, AnswersAtOnceAndStopsWhileEveryWorkerIsStuck) {
  start();
  std::list<RawClient> crowd;
  while (crowd.size() < Server::kWorkers) crowd.emplace_back(port, get_of("/stuck"));
  ASSERT_TRUE(eventually([&] { return stuck == Server::kWorkers; }));
  for (size_t i = 0; i < Server::kMostWaiting; ++i) crowd.emplace_back(port, get_of("/stuck"));
  EXPECT_EQ(get("/quick").body, "ok");
  EXPECT_EQ(get("/other").status, 429);
  // Those that wait are the oldest, but closing them would make no room.
  while (crowd.size() < 2 * Server::kMostConnections) crowd.emplace_back(port, "");
  EXPECT_EQ(get("/quick").body, "ok");
  server.reset();
  EXPECT_EQ(stuck, Server::kWorkers);
}

TEST(Listener, KnowsLoopback) {
  for (const char* host : {"127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1"})
    EXPECT_TRUE((serve::Listener{.address = {.host = host}}.is_loopback())) << host;
  for (const char* host : {"0.0.0.0", "::", "10.127.0.1", "::10", "127::1", "::ffff:10.0.0.1"})
    EXPECT_FALSE((serve::Listener{.address = {.host = host}}.is_loopback())) << host;
}

}  // namespace
}  // namespace platoon::test
