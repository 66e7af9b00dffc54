#include "console/browser.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "support/matchers.h"

namespace platoon::test {
namespace {

std::vector<std::string> console_command(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {binary_path("platoon"), "console"});
  return flags;
}

}  // namespace

std::string Browser::missing() {
  for (const std::string program : {"chromium", "chromedriver"}) {
    if (!find_program(program)) return program + " is missing";
  }
  return "";
}

Browser& Browser::shared() {
  static Browser browser;
  return browser;
}

Browser::Browser()
    : port_(free_port()),
      driver_({find_program("chromedriver").value(), fmt::format("--port={}", port_)}),
      client_(kube::Client::create({.server = {.tls = false, .host = "127.0.0.1", .port = port_}})
                  .value()) {
  if (!eventually([this] { return client_->send({.path = "/status"}).ok(); }))
    throw std::runtime_error("chromedriver did not start: " + driver_.errors());
  // With a pipe, the browser ends with its driver. No name resolves, so nothing leaves loopback.
  std::vector<std::string> flags = {"--headless",
                                    "--remote-debugging-pipe",
                                    "--disable-gpu",
                                    "--disable-quic",
                                    "--disable-background-networking",
                                    "--disable-component-update",
                                    "--no-proxy-server",
                                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                                    "--window-size=1440,1000",
                                    "--user-data-dir=" + profile_.path()};
  if (geteuid() == 0) flags.emplace_back("--no-sandbox");
  nlohmann::json wishes;
  wishes["goog:chromeOptions"] = {{"binary", find_program("chromium").value()}, {"args", flags}};
  wishes["goog:loggingPrefs"]["browser"] = "SEVERE";
  wishes["timeouts"]["script"] = 120'000;
  session_ =
      '/' +
      call("", {{"capabilities", {{"alwaysMatch", wishes}}}}).at("sessionId").get<std::string>();
}

Browser::~Browser() { std::ignore = client_->send({"DELETE", "/session" + session_}); }

nlohmann::json Browser::call(const std::string& path, const nlohmann::json& body) {
  const kube::Response answer = client_->send({.method = "POST",
                                               .path = "/session" + session_ + path,
                                               .body = body.dump(),
                                               .timeout = std::chrono::minutes(3)});
  if (!answer.ok())
    throw std::runtime_error(path + ": " + answer.describe() + answer.body.substr(0, 600));
  return nlohmann::json::parse(answer.body).at("value");
}

void Browser::open(const std::string& url) { call("/url", {{"url", url}}); }

void Browser::back() { call("/back", nlohmann::json::object()); }

nlohmann::json Browser::run(const std::string& script, const nlohmann::json& argument) {
  return call("/execute/sync", {{"script", script}, {"args", nlohmann::json::array({argument})}});
}

// The page may replace an element between the two calls.
void Browser::act_on(const std::string& selector, const std::string& action,
                     const nlohmann::json& body) {
  std::string failure;
  const auto act = [&] {
    try {
      const nlohmann::json element =
          call("/element", {{"using", "css selector"}, {"value", selector}});
      call("/element/" + element.front().get<std::string>() + action, body);
      return true;
    } catch (const std::runtime_error& error) {
      failure = error.what();
      return false;
    }
  };
  if (!eventually(act)) throw std::runtime_error(selector + ": " + failure);
}

void Browser::click(const std::string& selector) {
  act_on(selector, "/click", nlohmann::json::object());
}

void Browser::type(const std::string& selector, const std::string& text) {
  act_on(selector, "/value", {{"text", text}});
}

void Browser::paste(const std::string& selector, const std::string& text) {
  click(selector);
  run(R"(document.activeElement.value = arguments[0];
         document.activeElement.dispatchEvent(new Event("input"));)",
      text);
}

void Browser::press(const std::vector<std::string>& keys) {
  nlohmann::json keyboard = {{"type", "key"}, {"id", "keyboard"}};
  for (const std::string& key : keys) {
    for (const char* type : {"keyDown", "keyUp"})
      keyboard["actions"].push_back({{"type", type}, {"value", key}});
  }
  call("/actions", {{"actions", nlohmann::json::array({keyboard})}});
}

std::string Browser::text(const std::string& selector) {
  return run(R"(return [...document.querySelectorAll(arguments[0])]
                  .map((one) => one.innerText.replace(/\s+/g, " ").trim() + "|").join("");)",
             selector);
}

testing::AssertionResult Browser::shows(const std::string& selector, const std::string& part) {
  if (eventually([&] { return text(selector).find(part) != std::string::npos; }))
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << selector << " shows " << text(selector) << "\nThe page: " << text("body");
}

testing::AssertionResult Browser::finds(const std::string& expression) {
  if (eventually([&] { return run("return Boolean(" + expression + ")").get<bool>(); }))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "at " << run("return location.href") << text("body");
}

std::vector<std::string> Browser::errors() {
  std::vector<std::string> found;
  for (const nlohmann::json& entry : call("/se/log", {{"type", "browser"}})) {
    const std::string message = entry.at("message");
    // The page deals with the answers of the API that are refusals.
    if (entry.at("source") != "network" || message.find("/api/") == std::string::npos)
      found.push_back(message);
  }
  return found;
}

double Browser::cpu_seconds() {
  const auto ask = [this](const char* command) {
    return call("/goog/cdp/execute", {{"cmd", command}, {"params", nlohmann::json::object()}});
  };
  ask("Performance.enable");
  const nlohmann::json answer = ask("Performance.getMetrics");
  for (const nlohmann::json& metric : answer.at("metrics")) {
    if (metric.at("name") == "ProcessTime") return metric.at("value");
  }
  throw std::runtime_error("the browser does not tell its CPU time");
}

Console::Console(std::vector<std::string> flags) : process(console_command(std::move(flags))) {
  const auto has_printed = [this] { return process.output().ends_with('\n'); };
  if (!eventually([&] { return has_printed() || !process.running(); }) || !has_printed())
    throw std::runtime_error("the console did not start: " + process.errors());
  const std::string line = process.output();
  origin = line.substr(0, line.find("/#"));
  port = std::stoi(origin.substr(origin.rfind(':') + 1));
  token = line.substr(line.find('=') + 1);
  token.pop_back();
}

std::optional<int> Console::stop() {
  process.signal(SIGINT);
  return process.wait();
}

void ConsoleTest::SetUp() {
  if (Browser::missing().empty()) return;
  ASSERT_FALSE(in_ci()) << Browser::missing();
  GTEST_SKIP() << Browser::missing();
}

void ConsoleTest::TearDown() {
  if (!console) return;
  browser().open("about:blank");
  EXPECT_THAT(browser().errors(), IsEmpty());
  EXPECT_EQ(console->stop(), 0) << console->process.errors();
}

void ConsoleTest::start(const std::vector<std::string>& flags, const std::string& path) {
  console.emplace(flags);
  browser().open(console->url(path));
}

std::string ConsoleTest::colour_at_cursor() {
  return browser().run(R"(
    const canvas = document.querySelector(".map canvas");
    const [all, cell] = [canvas, document.querySelector(".cursor")].map((one) => one.getBoundingClientRect());
    const [x, y] = [cell.x + cell.width / 2 - all.x, cell.y + cell.height / 2 - all.y];
    return canvas.getContext("2d").getImageData(x, y, 1, 1).data.slice(0, 3).join();)");
}

std::string job_manifest(const std::string& name, int pods, const std::string& more) {
  return fmt::format(R"(apiVersion: batch/v1
kind: Job
metadata: {{name: "{0}"}}
spec:
  parallelism: {1}
  completions: {1}
  template:
    metadata: {{annotations: {{platoon.sched/min-members: "{1}"}}}}
    spec:
      schedulerName: platoon
      restartPolicy: Never
      containers: [{{name: c, image: train, resources: {{limits: {{nvidia.com/gpu: 8}}}}}}]
      {2}
)",
                     name, pods, more);
}

}  // namespace platoon::test
