#include <fmt/core.h>
#include <zlib.h>

#include "input/simulated.h"
#include "model/quantity.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

const std::string kClean = kNode + R"(apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  containers:
    - name: main
      resources:
        limits: {cpu: "1500m", nvidia.com/gpu: "2"}
)";

const std::string kNodeJson =
    R"({"kind":"Node","metadata":{"name":"n1"},"status":{"allocatable":{"cpu":8,"pods":110,"nvidia.com/gpu":8}}})";
const std::string kPodJson =
    R"({"kind":"Pod","metadata":{"name":"p","labels":null},"spec":{"containers":[{"resources":{"limits":{"nvidia.com\/gpu":2}}}]}})";

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
  return text;
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

std::string utf16(const std::string& text, bool little_endian) {
  std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char c : text) bytes += little_endian ? std::string{c, '\0'} : std::string{'\0', c};
  return bytes;
}

std::string gzipped(const std::string& text) {
  const TempDir folder;
  const std::string path = folder.path() + "/file";
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return read_file(path);
}

TEST(Files, AsPeopleSaveThemReadLikeTheCleanOne) {
  const std::string expected = simulated(kClean);
  ASSERT_THAT(expected, HasSubstr("\"gpusAllocated\": 2"));
  const std::map<std::string, std::string> forms = {
      {"CRLF", replaced(kClean, "\n", "\r\n")},
      {"byte-order mark", "\xef\xbb\xbf" + kClean},
      {"PowerShell", utf16(replaced(kClean, "\n", "\r\n"), true)},
      {"big-endian UTF-16", utf16(kClean, false)},
      {"empty documents", "---\n# nothing\n---\n" + kClean + "---\n---\n"},
      {"bare numbers", replaced(replaced(kClean, "\"1500m\"", "1.5"), "\"", "")},
      {"nulls", kClean + "  tolerations:\n  affinity: ~\nstatus: null\n"},
      {"anchors", replaced(kClean, "resources:", "x: &gpu {nvidia.com/gpu: 2}\n      resources:") +
                      "        requests: {<<: *gpu}\n"},
      {"other kinds", kClean + "---\n{kind: Service, metadata: {name: s}, spec: 3}\n"},
      {"gzip", gzipped(kClean)},
      {"JSON stream", kNodeJson + '\n' + kPodJson},
      {"JSON list", R"({"items":[)" + kNodeJson + ',' + kPodJson + R"(],"kind":"List"})"},
      {"JSON in UTF-16", utf16(kNodeJson + kPodJson, true)},
  };
  for (const auto& [name, content] : forms) EXPECT_EQ(simulated(content), expected) << name;
}

TEST(Files, AnErrorNamesTheFileThePlaceAndTheCause) {
  EXPECT_THAT(simulated(replaced(kClean, "1500m", "1.5 cores")),
              AllOf(StartsWith("in.yaml:14:"), HasSubstr("limits"), HasSubstr("\"1.5 cores\"")));
  EXPECT_THAT(simulated(kClean + "  priority: high\n"),
              AllOf(StartsWith("in.yaml:15:"), HasSubstr("spec.priority")));
  EXPECT_THAT(simulated(kClean + "  nodeSelector: [a]\n"),
              AllOf(StartsWith("in.yaml:15:"), HasSubstr("a list")));
  EXPECT_THAT(simulated(kClean + "kind: Pod\n"),
              AllOf(StartsWith("in.yaml:15:"), HasSubstr("twice")));
  EXPECT_THAT(simulated(""), HasSubstr("empty"));
}

TEST(Files, OneThatIsCutShortIsRefused) {
  const std::string json = R"({"items":[)" + kNodeJson + ',' + kPodJson + R"(],"kind":"List"})";
  const std::string yaml =
      "apiVersion: v1\nitems:\n- " + kNodeJson + "\n- " + kPodJson + "\nkind: List";
  for (const std::string& whole : {json, yaml, gzipped(kClean)}) {
    ASSERT_THAT(simulated(whole), StartsWith("{"));
    for (size_t length = 1; length < whole.size(); ++length) {
      EXPECT_THAT(simulated(whole.substr(0, length)), StartsWith("in.yaml"))
          << whole.substr(0, length);
    }
  }
}

TEST(Files, InputPastALimitIsRefused) {
  std::string laughs = "kind: Pod\na0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    const std::string name = 'a' + std::to_string(i);
    laughs += fmt::format("{0}: &{0} [{1}x]\n", name, repeated(fmt::format("*a{}, ", i - 1), 9));
  }
  for (const std::string& content :
       {laughs, "a: " + repeated("[", 100'000), repeated("{\"a\":", 100'000),
        gzipped("a: " + std::string(20 << 20, 'x')),
        gzipped("{\"a\": \"" + std::string(20 << 20, 'x'))}) {
    EXPECT_THAT(simulated(content), AllOf(StartsWith("in.yaml:"), HasSubstr("limit")));
  }
}

TEST(Files, RandomDamageGivesAResultOrALocatedError) {
  Dice dice(1);
  for (int round = 0; round < 1000; ++round) {
    std::string text = dice.chance(50) ? kClean : kNodeJson + kPodJson;
    for (int n = dice.roll(1, 3); n > 0; --n) {
      text[dice.roll(0, static_cast<int>(text.size()) - 1)] =
          dice.pick({'[', '{', '}', '"', ':', '*', '&', '-', '\n', '\0', '\xff', '9'});
    }
    EXPECT_THAT(simulated(text), testing::AnyOf(StartsWith("{"), StartsWith("in.yaml:"))) << text;
  }
}

TEST(Quantity, IsReadExactlyAndRoundedUp) {
  for (const auto& [text, millis] : std::map<std::string, int64_t>{{"1", 1000},
                                                                   {".5", 500},
                                                                   {"5.", 5000},
                                                                   {"250m", 250},
                                                                   {"0.0001", 1},
                                                                   {"1n", 1},
                                                                   {"1E3", 1'000'000},
                                                                   {"1e-2", 10},
                                                                   {"1.5Ki", 1'536'000},
                                                                   {"+2k", 2'000'000},
                                                                   {"0.1Gi", 107'374'182'400}}) {
    EXPECT_TRUE(parse_quantity(text) == Millis{millis}) << text;
  }
  for (const char* text : {"", "1K", "1ki", "1GB", "1 Gi", "m", "1e", "0x10", "1,5"}) {
    EXPECT_FALSE(parse_quantity(text)) << text;
  }
}

}  // namespace
}  // namespace platoon::test
