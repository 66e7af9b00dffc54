// Holds the manual to what the program does. CONTRIBUTING.md lists the blocks that are checked.

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "harness/live_cluster.h"
#include "harness/require.h"

namespace platoon::test {
namespace {

namespace fs = std::filesystem;

// Beside the guides, these have examples that run.
const std::set<std::string> kReferenceWithExamples = {"docs/capacity.md", "docs/jobs.md"};

struct Block {
  std::string place;  // FILE:LINE
  std::string note;   // The comment on the line before it.
  std::string language;
  std::string text;
};

struct Page {
  std::string prose;
  std::vector<Block> blocks;
};

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

Page read_page(const std::string& name) {
  Page page;
  Block* open = nullptr;
  std::string previous;
  int number = 0;
  for (const std::string& line : lines_of(read_file(source_path(name)))) {
    ++number;
    if (!line.starts_with("```")) {
      (open != nullptr ? open->text : page.prose) += line + '\n';
    } else if (open != nullptr) {
      open = nullptr;
    } else {
      open = &page.blocks.emplace_back();
      open->place = name + ':' + std::to_string(number);
      open->language = line.substr(3);
      RE2::FullMatch(previous, "<!-- (.*) -->", &open->note);
    }
    previous = line;
  }
  return page;
}

std::set<std::string> page_names() {
  std::set<std::string> names = {"README.md", "CHANGELOG.md", "CONTRIBUTING.md"};
  const fs::path docs = source_path("docs");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(docs)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".md") names.insert("docs" / file.lexically_relative(docs));
  }
  return names;
}

std::vector<Block> blocks_where(const std::function<bool(const Block&)>& is_wanted) {
  std::vector<Block> blocks;
  for (const std::string& name : page_names())
    std::ranges::copy_if(read_page(name).blocks, std::back_inserter(blocks), is_wanted);
  EXPECT_FALSE(blocks.empty());
  return blocks;
}

struct Example {
  std::string command;
  std::string output;
};

std::vector<Example> examples_in(const Block& block) {
  std::vector<Example> examples;
  for (const std::string& line : lines_of(block.text)) {
    if (line.starts_with("$ ")) {
      examples.push_back({line.substr(2)});
    } else if (examples.empty()) {
      ADD_FAILURE() << block.place << ": output without a command";
    } else {
      examples.back().output += line + '\n';
    }
  }
  return examples;
}

// A folder that looks like the checkout, so that the examples may write files.
class Terminal {
 public:
  // With the default, a command that looks for a cluster finds none, not the developer's.
  explicit Terminal(std::string kubeconfig = "/dev/null") : kubeconfig_(std::move(kubeconfig)) {
    for (const char* name : {"deploy", "examples"})
      fs::create_symlink(source_path(name), fs::path(folder_.path()) / name);
    const fs::path bin = fs::path(folder_.path()) / "bin";
    fs::create_directory(bin);
    fs::create_symlink(binary_path("platoon"), bin / "platoon");
    for (const char* name : {"helm", "kubectl"}) {
      if (const auto path = find_program(name)) fs::create_symlink(fs::absolute(*path), bin / name);
    }
  }

  void write(const std::string& name, const std::string& text) const { folder_.write(name, text); }

  // Both of its streams, and a last line if it fails.
  std::string run(const std::string& command) const {
    Process shell(
        {"/bin/bash", "-o", "pipefail", "-c", "exec 2>&1; cd; PATH=~/bin:$PATH; " + command},
        {"HOME=" + folder_.path(), "KUBECONFIG=" + kubeconfig_});
    const bool has_succeeded = shell.wait() == 0;
    return shell.output() + (has_succeeded ? "" : "(it failed)\n");
  }

 private:
  TempDir folder_;
  std::string kubeconfig_;
};

// What a live cluster prints, without what differs from run to run.
std::string timeless(std::string text) {
  RE2::GlobalReplace(&text, R"(\b(\d+[dhms])+\b)", "SPAN");
  RE2::GlobalReplace(&text, " +", " ");
  return text;
}

// As GitHub makes them.
std::set<std::string> anchors_of(const Page& page) {
  std::set<std::string> anchors;
  for (const std::string& line : lines_of(page.prose)) {
    std::string title;
    if (!RE2::FullMatch(line, "#+ (.*)", &title)) continue;
    RE2::GlobalReplace(&title, R"([^\w -])", "");
    std::ranges::replace(title, ' ', '-');
    anchors.insert(absl::AsciiStrToLower(title));
  }
  return anchors;
}

TEST(Manual, LinksResolve) {
  const RE2 link(R"(\]\(([^)#]*)#?([^)]*)\))");
  for (const std::string& name : page_names()) {
    const Page page = read_page(name);
    re2::StringPiece rest = page.prose;
    for (std::string file, anchor; RE2::FindAndConsume(&rest, link, &file, &anchor);) {
      if (file.starts_with("https://")) continue;
      const std::string target =
          file.empty() ? name : (fs::path(name).parent_path() / file).string();
      EXPECT_TRUE(fs::exists(source_path(target)) &&
                  (anchor.empty() || anchors_of(read_page(target)).contains(anchor)))
          << name << " links to " << file << '#' << anchor;
    }
  }
}

TEST(Manual, QuotesTheExampleFiles) {
  const std::string mark = "from ";
  for (const Block& block :
       blocks_where([&](const Block& one) { return one.note.starts_with(mark); })) {
    EXPECT_NE(block.text, "") << block.place;
    EXPECT_THAT(read_file(source_path(block.note.substr(mark.size()))),
                testing::HasSubstr(block.text))
        << block.place;
  }
}

class ManualWithHelm : public testing::Test {
 protected:
  void SetUp() override {
    if (find_program("helm")) return;
    ASSERT_FALSE(in_ci()) << "helm is missing";
    GTEST_SKIP() << "helm is missing; run scripts/control-plane.sh --tools";
  }
};

TEST_F(ManualWithHelm, OfflineCommandsPrintWhatIsShown) {
  for (const std::string& name : page_names()) {
    if (!name.starts_with("docs/guide/") && !kReferenceWithExamples.contains(name)) continue;
    const Terminal terminal;
    int examples = 0;
    for (const Block& block : read_page(name).blocks) {
      if (block.language != "console" || block.note == "live") continue;
      for (const auto& [command, output] : examples_in(block)) {
        EXPECT_EQ(terminal.run(command), output) << block.place << ": " << command;
        ++examples;
      }
    }
    EXPECT_GT(examples, 0) << name;
  }
}

TEST_F(ManualWithHelm, TheChartTakesTheValues) {
  const Terminal terminal;
  for (const Block& block : blocks_where([](const Block& one) { return one.note == "values"; })) {
    terminal.write("values.yaml", block.text);
    EXPECT_THAT(terminal.run("helm template platoon deploy/helm/platoon -f values.yaml |"
                             "platoon config check -"),
                testing::MatchesRegex("[^\n]* is valid[^\n]*\n"))
        << block.place;
  }
}

// That is what `helm upgrade --reuse-values` gives it after 0.1.0.
TEST_F(ManualWithHelm, TheChartDoesWithoutItsNewValues) {
  EXPECT_EQ(Terminal().run("helm template platoon deploy/helm/platoon --set agent.enabled=true,"
                           "agent.kubeletConfigFile=null,userPolicy=null,monitoring.readers=null,"
                           "monitoring.tlsSecret=null >/dev/null"),
            "");
}

TEST(Manual, LiveCommandsPrintWhatIsShownWithTheRightsOfOneNamespace) {
  REQUIRE_CONTROL_PLANE();
  LiveCluster cluster;
  ControlPlane& plane = cluster.plane();
  const auto controllers = plane.start_controllers("job,clusterrole-aggregation");
  plane.apply(read_file(source_path("examples/guide/nodes.yaml")));
  plane.kubectl({"create", "serviceaccount", "ann"});
  plane.kubectl(
      {"create", "rolebinding", "ann", "--clusterrole=edit", "--serviceaccount=default:ann"});
  const auto platoon = cluster.start_platoon();
  const Terminal terminal(plane.kubeconfig_for("default", "ann"));
  ASSERT_TRUE(
      eventually([&] { return terminal.run("kubectl auth can-i create jobs") == "yes\n"; }));

  for (const Block& block : blocks_where([](const Block& one) { return one.note == "live"; })) {
    for (const Example& example : examples_in(block)) {
      // platoon's commands only read, so they can be repeated until the cluster has caught up.
      std::string printed;
      ASSERT_TRUE(eventually([&] {
        printed = terminal.run(example.command);
        return timeless(printed) == timeless(example.output) ||
               !example.command.starts_with("platoon ");
      })) << block.place
          << ": " << example.command << " prints\n"
          << printed;
      ASSERT_EQ(timeless(printed), timeless(example.output)) << block.place;
    }
  }
}

}  // namespace
}  // namespace platoon::test
