// The console in a browser, on snapshots and recordings.

#include <fmt/core.h>

#include "console/browser.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

Json node_json(const std::string& name, const std::string& rack, const char* patch = "{}") {
  Json node = Json::parse(R"({"kind": "Node", "status": {"allocatable":
    {"cpu": 64, "memory": "512Gi", "pods": 110, "nvidia.com/gpu": 8}}})");
  node["metadata"] = {{"name", name},
                      {"labels",
                       {{"network.topology.nvidia.com/leaf", rack},
                        {"network.topology.nvidia.com/spine", "east"}}}};
  node.merge_patch(Json::parse(patch));
  return node;
}

// It was made at 11:00, and runs for three hours.
Json pod_json(const std::string& name, int gpus, const std::string& node = "") {
  Json pod = Json::parse(R"({"kind": "Pod", "metadata": {"namespace": "ml",
      "creationTimestamp": "2025-03-01T11:00:00Z",
      "annotations": {"platoon.sched/expected-runtime": "3h"}},
    "spec": {"schedulerName": "platoon", "priority": 0, "containers": [{"name": "c"}]}})");
  pod["metadata"]["name"] = pod["metadata"]["uid"] = name;
  pod["spec"]["nodeName"] = node;
  for (const char* kind : {"requests", "limits"})
    pod["spec"]["containers"][0]["resources"][kind]["nvidia.com/gpu"] = gpus;
  return pod;
}

class ConsoleOnFiles : public ConsoleTest {
 protected:
  // At noon, n1 is full, n2 is half full and reserved for `big`, n3 is sick and n4 in maintenance.
  void start_on_snapshot(const std::string& path, const std::vector<Json>& more = {}) {
    Json items = {node_json("n1", "r1"),
                  node_json("n2", "r1"),
                  node_json("n3", "r2", R"({"status": {"conditions":
                    [{"type": "GpuMemWatch", "status": "True"}]}})"),
                  node_json("n4", "r2", R"({"metadata": {"annotations": {
                    "platoon.sched/maintenance-start": "2025-03-01T10:00:00Z",
                    "platoon.sched/maintenance-end": "2025-03-09T10:00:00Z"}}})"),
                  pod_json("whole", 8, "n1"),
                  pod_json("half", 4, "n2")};
    for (const char* name : {"big-0", "big-1"}) {
      Json& metadata = items.emplace_back(pod_json(name, 8))["metadata"];
      metadata["labels"]["platoon.sched/group"] = "big";
      metadata["annotations"]["platoon.sched/min-members"] = "2";
    }
    for (const Json& one : more) items.push_back(one);
    start({folder.write("cluster.json", items.dump()), "--now=2025-03-01T12:00:00Z"}, path);
  }

  static void try_manifest(const std::string& manifest) {
    browser().paste("#manifest", manifest);
    browser().click("[type=submit]");
  }
};

TEST_F(ConsoleOnFiles, TheMapWorksByKeyboard) {
  start_on_snapshot("/");
  Browser& page = browser();
  ASSERT_TRUE(page.shows(".totals .card", "GPUs in use 37% 12 of 32|Free GPUs 0 and 4 held|"));
  EXPECT_TRUE(page.shows(".totals", "Nodes out of service 2 of 4"));
  EXPECT_EQ(page.run("return location.href"), console->origin + '/');

  page.press({"/", keys::kTab, keys::kTab, keys::kTab, keys::kTab, keys::kTab, keys::kDown});
  ASSERT_TRUE(page.shows(".tip", "ml/whole, in the queue default n1 · r1 · east"));
  const std::string of_queue = colour_at_cursor();
  page.press({keys::kDown});
  EXPECT_TRUE(page.shows(".tip", "ml/half, in the queue default n2 · r1 · east Held for ml/big"));
  EXPECT_EQ(colour_at_cursor(), of_queue);

  page.press({keys::kEnter});
  EXPECT_TRUE(page.shows("aside", "Reserved for ml/big"));
  EXPECT_EQ(page.run("return location.search"), "?node=n2&job=ml%2Fhalf");
  EXPECT_EQ(colour_at_cursor(), of_queue);
  page.press({keys::kRight, keys::kRight, keys::kRight, keys::kRight});
  EXPECT_TRUE(page.shows(".tip", "Not in use n2"));
  EXPECT_NE(colour_at_cursor(), of_queue);
  page.press({keys::kDown});
  EXPECT_TRUE(page.shows(".tip", "n3 · r2 · east It is excluded for the condition GpuMemWatch"));
  page.press({keys::kDown});
  EXPECT_TRUE(page.shows(".tip", "n4 · r2 · east It is closed for maintenance"));
  page.press({keys::kEscape});
  EXPECT_TRUE(page.shows("aside", "Next in line ml/big 16 GPUs · in 2 h"));

  page.press({"2"});
  EXPECT_TRUE(page.shows("tbody", "ml/big"));
  page.press({"/", "z"});
  EXPECT_TRUE(page.shows("main", "No job matches"));
}

TEST_F(ConsoleOnFiles, TheMapDimsAllButTheChosenJobAndFollowsTheTheme) {
  start_on_snapshot("/map");
  const auto first_cell = [&](const std::string& query) {
    browser().open(console->origin + "/map" + query);
    browser().type(".scroller", keys::kDown);
    return colour_at_cursor();
  };
  const std::string plain = first_cell("");
  EXPECT_EQ(first_cell("?job=ml/whole"), plain);
  EXPECT_NE(first_cell("?colour=job"), plain);
  const std::string dimmed = first_cell("?job=ml/half");
  EXPECT_NE(dimmed, plain);

  browser().click("#theme");
  browser().type(".scroller", keys::kDown);
  EXPECT_NE(colour_at_cursor(), dimmed);
  browser().open(console->origin + "/jobs");
  EXPECT_TRUE(browser().finds("getComputedStyle(document.body).colorScheme === 'dark'"));
}

TEST_F(ConsoleOnFiles, TheLineHasPagesSearchAndFilters) {
  std::vector<Json> more;
  for (int i = 0; i < 120; ++i) {
    Json& pod = more.emplace_back(pod_json(fmt::format("sweep-{:03}", i), 16));
    pod["metadata"]["labels"]["platoon.sched/user"] = i == 7 ? "ada" : "bob";
  }
  start_on_snapshot("/jobs", more);
  Browser& page = browser();
  ASSERT_TRUE(page.shows(".pager", "Page 1 of 2, with 121 jobs"));
  page.click(".pager button:last-child");
  EXPECT_TRUE(page.finds("document.querySelectorAll('tbody tr').length === 21"));
  page.click("#user [value=ada]");
  EXPECT_EQ(page.text("tbody a"), "ml/sweep-007|");
  page.click("#user [value=bob]");
  page.type("#search", "SWEEP 119");
  EXPECT_EQ(page.text("tbody a"), "ml/sweep-119|");
  page.open(page.run("return location.href"));
  EXPECT_TRUE(page.finds("document.querySelectorAll('tbody tr').length === 1"));
  page.open(console->origin + "/jobs?state=running&q=n2");
  EXPECT_TRUE(page.shows("tbody", "– ml/half Running default ml 4 – 1 h ago 1 h|"));
}

TEST_F(ConsoleOnFiles, WhatIfSaysWhatIsWrongWithAManifest) {
  start_on_snapshot("/what-if");
  const std::pair<std::string, const char*> cases[] = {
      {"kind: Job\nspec: [1,\n  b: }", "manifest:3:"},
      {"kind: Job\nmetadata: {name: a}\nspec: {parallelism: many}", "spec.parallelism"},
      {"", "makes no new pod"},
      {"kind: job\nmetadata: {name: a}", "did you mean Job?"},
      {"kind: ConfigMap\nmetadata: {name: a}", "makes no new pod"},
      {R"({"kind": "Pod", "metadata": {"name": "half", "namespace": "ml"},
           "spec": {"containers": [{"name": "c"}]}})",
       "the pod ml/half exists already"},
      {job_manifest("huge", 10'001), "limit of 10000 new pods"},
      {std::string((1 << 20) + 1, '#'), "may have 1,024 KiB"}};
  for (const auto& [manifest, error] : cases) {
    try_manifest(manifest);
    EXPECT_TRUE(browser().shows("#outcome [role=alert]", error));
  }
  browser().type("#namespace", "ml");
  try_manifest(job_manifest("fine", 1));
  EXPECT_TRUE(browser().shows("#outcome .start", "In 5 h|"));
  EXPECT_TRUE(browser().shows("#outcome", "Behind ml/big"));
}

TEST_F(ConsoleOnFiles, NamesStayText) {
  const std::string name = "<img src=x>\"'&#?%2F";
  Json runs = pod_json(name, 8, name);
  runs["metadata"]["labels"] = {{"platoon.sched/user", name}, {"platoon.sched/queue", name}};
  Json waits = pod_json("..", 99);
  waits["metadata"]["namespace"] = "__proto__";
  waits["metadata"]["labels"] = {{"platoon.sched/user", "constructor"}};
  start_on_snapshot("/jobs?state=all", {node_json(name, name), runs, waits});
  Browser& page = browser();
  const auto shows_as_text = [&](const std::string& selector, const std::string& part) {
    EXPECT_TRUE(page.shows(selector, part));
    EXPECT_EQ(page.text("main img"), "");
  };
  shows_as_text("#user option", name + "|constructor|");
  page.click("tbody a[href*=proto]");
  shows_as_text("h1", "__proto__/..|");
  page.back();
  page.click("tbody a[href*=img]");
  shows_as_text("h1", "ml/" + name + '|');
  page.click("nav a");
  page.type(".scroller", std::string(keys::kDown) + keys::kEnter);
  shows_as_text(".tip", name + " · " + name);
  shows_as_text("aside h2", "ml/" + name + '|' + name + '|');
  page.press({"4"});
  try_manifest("kind: <img src=x>");
  shows_as_text("#outcome", "<img src=x>");
}

TEST_F(ConsoleOnFiles, ARecordingShowsAnyOfItsMoments) {
  std::string lines;
  const auto mark = [&](const char* type, const char* time, const Json& object = Json::object()) {
    lines += fmt::format(R"({{"platoon":"{}","version":1,"time":"2025-03-01T{}:00Z","object":{}}})"
                         "\n",
                         type, time, object.dump());
  };
  mark("recording", "12:00");
  lines += node_json("n1", "r1").dump() + '\n' + pod_json("first", 8, "n1").dump() + '\n';
  mark("events", "12:00");
  mark("deleted", "13:00", pod_json("first", 8, "n1"));
  mark("changed", "13:00", pod_json("second", 2, "n1"));
  mark("end", "14:00");
  start({folder.write("cluster.jsonl", lines)}, "/jobs?state=running");
  ASSERT_TRUE(browser().shows("tbody a", "ml/first|"));
  browser().type("#time", keys::kEnd);
  EXPECT_TRUE(browser().shows("tbody a", "ml/second|"));
  EXPECT_EQ(browser().text("tbody a"), "ml/second|");
  browser().click("nav a");
  EXPECT_TRUE(browser().shows(".totals", "2 of 8"));
  EXPECT_EQ(browser().run("return location.search"), "?at=2025-03-01T14%3A00%3A00.000Z");
}

TEST_F(ConsoleOnFiles, SaysWhenTheConsoleIsGoneOrTheTokenIsOld) {
  const std::vector<std::string> flags = {source_path("examples/sick-node.yaml"),
                                          fmt::format("--listen=127.0.0.1:{}", free_port())};
  start(flags, "/jobs");
  Browser& page = browser();
  ASSERT_TRUE(page.shows("tbody", "default/train"));
  page.run("window.isFirstLoad = true");
  EXPECT_EQ(console->stop(), 0);
  EXPECT_TRUE(page.shows("#alarm", "The console does not answer"));
  EXPECT_THAT(page.text("tbody"), HasSubstr("default/train"));
  console.emplace(std::vector{source_path("examples/job.yaml"), flags[1]});
  EXPECT_TRUE(page.shows("#alarm", "Open the address that platoon console has printed"));
  page.open(console->url("/jobs"));
  EXPECT_TRUE(page.shows("tbody", "Waiting default default 32"));
  EXPECT_EQ(page.text("#alarm"), "|");
  EXPECT_EQ(page.run("return [window.isFirstLoad, location.hash].join()"), "true,");
}

}  // namespace
}  // namespace platoon::test
