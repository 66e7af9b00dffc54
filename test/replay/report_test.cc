#include <filesystem>

#include "harness/process.h"
#include "harness/require.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

constexpr const char* kChromium = "/usr/bin/chromium";

TEST(ReplayCommand, ExitsWithTwoOnBadInputAndOneOnAFailedReport) {
  const std::string trace = source_path("examples/traces/small.csv");
  const std::tuple<std::vector<std::string>, int, const char*> cases[] = {
      {{}, 2, "needs a recording"},
      {{trace}, 2, "with --trace"},
      {{"--trace", trace}, 2, "needs nodes"},
      {{"--trace", trace, "--nodes", "2x8", "--from", "1d"}, 2, "no job is submitted"},
      {{"--trace", trace, "--nodes", "2x8", "--report", trace + "/r.html"}, 1, "cannot write"},
  };
  for (auto [command, status, message] : cases) {
    command.insert(command.begin(), {binary_path("platoon"), "replay"});
    Process process(command);
    EXPECT_EQ(process.wait(), status) << message;
    EXPECT_THAT(process.errors(), HasSubstr(message));
    EXPECT_EQ(process.output(), "");
  }
}

class ReportPage : public testing::Test {
 protected:
  void SetUp() override {
    if (std::filesystem::exists(kChromium)) return;
    ASSERT_FALSE(in_ci()) << kChromium << " is missing";
    GTEST_SKIP() << kChromium << " is missing";
  }

  std::string page_of(std::vector<std::string> command) const {
    const std::string path = folder_.path() + "/report.html";
    command.insert(command.begin(), binary_path("platoon"));
    command.insert(command.end(), {"--report", path});
    output_of(command);
    return read_file(path);
  }

  // Opens the page, and returns what `script` passes to say(), each followed by a bar.
  std::string probe(const std::string& page, const std::string& script) const {
    const std::string path = folder_.write("probe.html", page + R"(<script>
      let said = "";
      const say = (text) => { said += text + "|"; };
      const slide = (time) => { slider.value = time; slider.dispatchEvent(new Event("input")); };
      const colour = (map, node, cell) => {
        const box = map.layout.boxes[node];
        const pen = map.canvas.getContext("2d");
        return pen.getImageData(box.x + cell * box.cellWidth + 1, box.y + 1, 1, 1).data.join();
      };
      try {)" + script + R"(} catch (error) { say(error); }
      document.documentElement.textContent = said;
    </script>)");
    Process browser({kChromium, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
                     "--disable-background-networking", "--disable-component-update",
                     "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1320,900",
                     "--user-data-dir=" + folder_.path() + "/profile", "--dump-dom",
                     "file://" + path});
    EXPECT_EQ(browser.wait(std::chrono::seconds(200)), 0) << browser.errors();
    return browser.output();
  }

  TempDir folder_;
};

TEST_F(ReportPage, TheSliderMovesTheMapsOfAllConfigs) {
  const std::string page = page_of({"replay", "--trace", source_path("examples/traces/small.csv"),
                                    "--nodes", "2x8", "--config", "default", "--config",
                                    source_path("examples/configs/like-default-scheduler.yaml")});
  EXPECT_THAT(probe(page, R"(
    say([...byId("summary").querySelector("tr + tr").cells].map((cell) => cell.textContent));
    say(document.querySelectorAll("polyline").length);
    say(maps[0].run.timeline.waiting[100]);
    slide(900);
    maps.forEach((map) => say(map.caption.textContent));
    say(colour(maps[0], 0, 0) === colour(maps[0], 1, 0));
    slide(1300);
    say(colour(maps[0], 0, 0) === colour(maps[0], 1, 7));
    say(byId("queues").textContent.includes("vision"));)"),
              HasSubstr("Utilization,62.5%,82.5%|4|16|4 of 16 in use|12 of 16 in use, 8 idle|"
                        "false|true|true|"));
}

TEST_F(ReportPage, CapacityDrawsEachSizeThatItTried) {
  const std::string page = page_of({"capacity", "--trace", source_path("examples/traces/small.csv"),
                                    "--nodes", "2x8", "--p95-wait", "5m", "--max-nodes", "6"});
  EXPECT_THAT(probe(page, R"(
    const target = byId("sizes").querySelector(".cursor").y1.baseVal.value;
    for (const dot of byId("sizes").querySelectorAll("circle"))
      say(dot.cy.baseVal.value < target ? "above" : dot.textContent.split(",")[0]);
    say(maps[0].run.config);)"),
              HasSubstr("above|above|4 nodes|5 nodes|6 nodes|above|above|above|4 nodes|"));
}

TEST_F(ReportPage, NamesStayText) {
  const std::string name = "</script><!--<img src=x>/*DATA*/";
  const std::string trace = folder_.write(
      "t.csv", "name,submit,duration,members,gpus,queue\n" + name + ",0,9,1,99," + name + '\n');
  const std::string page = page_of({"replay", "--trace", trace, "--nodes", "1x8"});
  EXPECT_THAT(page, AllOf(Not(HasSubstr("<img")), Not(HasSubstr("<!--"))));
  EXPECT_THAT(probe(page, R"(
    say(document.querySelectorAll("img, [src], [href]").length);
    for (const id of ["pending", "queues"]) say(byId(id).querySelector("td").textContent.length);)"),
              HasSubstr("0|32|32|"));
}

TEST_F(ReportPage, FiveThousandNodesFitAScreen) {
  const std::string trace =
      folder_.write("t.csv", "name,submit,duration,members,gpus\nbig,0,9,300,8\n");
  const std::string page =
      page_of({"replay", "--trace", trace, "--nodes", "5000x8", "--rack-size", "16"});
  EXPECT_THAT(probe(page, R"(
    say(maps[0].caption.textContent);
    say(maps[0].canvas.height < 900 && document.querySelectorAll("*").length < 500);
    const box = maps[0].layout.boxes[4999];
    say(maps[0].find(box.x, box.y).node.name);)"),
              HasSubstr("2,400 of 40,000 in use|true|gpu-5000|"));
}

TEST_F(ReportPage, ASimulationStepsThroughItsDecisions) {
  EXPECT_THAT(probe(page_of({"simulate", source_path("examples/demo/deadlock")}), R"(
    say(maps[0].caption.textContent);
    slide(0);
    say(maps[0].caption.textContent);
    say(byId("pending").textContent.includes("2 of 8 pods fit"));)"),
              HasSubstr("64 of 80 in use|0 of 80 in use|true|"));
}

TEST_F(ReportPage, TheGpusOfClaimsAreOnTheMap) {
  const std::string more =
      folder_.write("more.yaml", R"({kind: Pod, metadata: {name: p, namespace: ml},
    spec: {containers: [{name: c}], resourceClaims: [{name: c, resourceClaimTemplateName: two}]}})");
  EXPECT_THAT(probe(page_of({"simulate", source_path("test/lab/claims.yaml"), more}), R"(
    say(maps[0].caption.textContent);
    slide(0);
    say(maps[0].caption.textContent);)"),
              HasSubstr("3 of 4 in use|1 of 4 in use|"));
}

}  // namespace
}  // namespace platoon::test
