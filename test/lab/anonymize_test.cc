// --anonymize hides every word that is not listed, and changes no decision.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <filesystem>

#include "cluster/objects.h"
#include "lab/recorded_story.h"
#include "model/gpu_links.h"
#include "proto/core.pb.h"
#include "record/aliases.h"
#include "record/what_stays.h"
#include "replay/figures/figures.h"
#include "replay/inputs.h"
#include "replay/replay.h"
#include "sim/simulation.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/printouts.h"
#include "support/settings.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

const RecordOptions kAnonymized{.anonymize = true};

// The string literals of the product's files whose paths match, that match a pattern themselves.
std::set<std::string> literals_in(const std::string& paths, const std::string& pattern) {
  const RE2 wanted_path(".*/src/(" + paths + ")");
  const RE2 wanted(pattern);
  const RE2 next_literal(R"re(#include.*|//.*|'\\?.'|"((?:[^"\\\n]|\\.)*)")re");
  std::set<std::string> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("src"))) {
    if (!entry.is_regular_file() || !RE2::FullMatch(entry.path().string(), wanted_path)) continue;
    const std::string text = read_file(entry.path());
    re2::StringPiece rest(text);
    for (std::string literal; RE2::FindAndConsume(&rest, next_literal, &literal);) {
      if (RE2::FullMatch(literal, wanted)) found.insert(literal);
    }
  }
  return found;
}

std::set<std::string> keys_that_are_read() {
  return literals_in("(model|codec|plugins|scheduler)/.*", R"([-a-z0-9.]+\.[a-z]+/[-\w.]*)");
}

// Makes words that no alias or public word is like, and finds them again.
class Planter {
 public:
  // A spelling has a stem with W for the word's own letters. A setting has @ for the word.
  Planter(std::string spelling, std::string setting)
      : spelling_(std::move(spelling)), setting_(std::move(setting)) {}

  std::string plant(const std::string& place) {
    std::string letters;
    for (size_t rest = places_.size(); letters.size() < 4; rest /= 20)
      letters += static_cast<char>((spelling_[0] == 'Q' ? 'A' : 'a') + rest % 20);
    const std::string word = absl::StrReplaceAll(spelling_, {{"W", letters}});
    places_[absl::AsciiStrToLower(letters)] = place;
    return absl::StrReplaceAll(setting_, {{"@", word}});
  }

  // Sets every field, at every depth.
  void fill(Message& message, const std::string& path) {
    const google::protobuf::Reflection& access = *message.GetReflection();
    for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
      const FieldDescriptor* field = message.GetDescriptor()->field(i);
      const std::string place = path + '.' + field->name();
      if (field->message_type() == api::RawJson::descriptor() && !field->is_repeated()) {
        const std::string before = std::exchange(setting_, R"({"@": ["@"]})");
        static_cast<api::RawJson*>(access.MutableMessage(&message, field))->set_text(plant(place));
        setting_ = before;
      } else if (field->message_type() != nullptr) {
        fill(field->is_repeated() ? *access.AddMessage(&message, field)
                                  : *access.MutableMessage(&message, field),
             place);
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING && field->is_repeated()) {
        access.AddString(&message, field, plant(place));
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        access.SetString(&message, field, plant(place));
      }
    }
  }

  // The places of the words that the text holds, in any case.
  std::set<std::string> found_in(const std::string& text) const {
    static const RE2 next_word("zxq([a-t]{4})v");
    const std::string lower = absl::AsciiStrToLower(text);
    std::set<std::string> found;
    re2::StringPiece rest(lower);
    for (std::string letters; RE2::FindAndConsume(&rest, next_word, &letters);)
      found.insert(places_.at(letters));
    return found;
  }

  size_t planted() const { return places_.size(); }

 private:
  std::string spelling_;
  std::string setting_;
  std::map<std::string, std::string> places_;
};

std::vector<Planter> planters() {
  std::vector<Planter> all;
  for (const char* spelling : {"qzxqWv", "QZXQWV", "aZxqWv", "a_zxqWv", "тайнаzxqWv", "zxqWv数据"})
    all.emplace_back(spelling, "@");
  for (const char* setting :
       {"ps,@", "1h@", "C:\\@", "@.kubernetes.io/@", "nvidia.com/@", "platoon.sched/@", "OutOf@",
        "x__@", "nvidia.com/mig-1g.@", "\xff@", R"({"@": ["a\n@", "\u0422@"], "size": "@"})",
        R"(["\u0422@", %04220422 &#x0422;)", "device.attributes['@'].@ == 'a' // @",
        "GPU0 @\nGPU0 X @"})
    all.emplace_back("qzxqWv", setting);
  return all;
}

void expect_only_ascii(const std::string& text) {
  EXPECT_TRUE(std::ranges::all_of(text, absl::ascii_isascii));
  EXPECT_THAT(text, Not(HasSubstr("0422")));
}

TEST(Anonymize, HidesAWordInEveryStringOfEveryKind) {
  bool is_first = true;
  for (Planter& planter : planters()) {
    Story story;
    for (const ObjectKind& kind : recorded_kinds()) {
      const std::shared_ptr<Message> object(kind.prototype->New());
      planter.fill(*object, kind.path(kind.versions[0]));
      story.push_back({0, &kind, object});
    }
    SCOPED_TRACE(planter.plant(""));
    std::string text = recording_of(story, kAnonymized);
    if (std::exchange(is_first, false)) {
      ASSERT_EQ(planter.found_in(recording_of(story, {})).size(), planter.planted() - 1);
      for (StoryLine& line : story) line.minute = 1;
      text += recording_of(story, kAnonymized);
    }
    EXPECT_THAT(planter.found_in(text), IsEmpty());
    expect_only_ascii(text);
  }
}

TEST(Anonymize, HidesTheValuesOfTheKeysThatAreReadButForGpuModels) {
  const std::set<std::string> keys = keys_that_are_read();
  for (Planter& planter : planters()) {
    StoryLine line = story_line(0, "{apiVersion: v1, kind: Node, metadata: {name: n}}");
    const auto node = std::make_shared<api::Node>();
    for (const std::string& key : keys) {
      for (api::TextEntry* entry :
           {node->mutable_metadata()->add_labels(), node->mutable_metadata()->add_annotations()}) {
        entry->set_key(key);
        entry->set_value(planter.plant(key));
      }
    }
    line.object = node;
    SCOPED_TRACE(planter.plant(""));
    ASSERT_EQ(planter.found_in(recording_of({line}, {})), keys);
    const std::string text = recording_of({line}, kAnonymized);
    EXPECT_THAT(planter.found_in(text),
                testing::IsSubsetOf({"nvidia.com/gpu.product", "amd.com/gpu.product-name",
                                     "cloud.google.com/gke-accelerator"}));
    expect_only_ascii(text);
  }
}

// If this fails, add the new key or value to src/record/what_stays.cc.
TEST(Anonymize, KeepsEveryKeyAndEnumerationThatTheSchedulerReads) {
  std::set<std::string> texts = keys_that_are_read();
  ASSERT_GT(texts.size(), 150);
  texts.merge(literals_in(
      "codec/(convert.*|requests.cc)|model/(taints|node_selector|demand).*|snapshot/quota.*|"
      "scheduler/state/rejections.*|plugins/devices/.*",
      "([A-Z]+[a-z]+)+"));
  Aliases aliases;
  keep_public_words(aliases);
  const auto stays = [&](const std::string& text) { return aliases.of(text) == text; };
  // Parts of longer texts.
  for (const char* start :
       {"nvidia.com/mig-", "OutOf", "Clos", "koordinator.sh/", "PodLevel", "SingleNUMANode"})
    texts.erase(start);
  for (const std::string& text : texts) {
    EXPECT_TRUE(std::ranges::any_of(texts, [&](const std::string& whole) {
      // The code also tests for the start of a key.
      return (whole == text || (text.find('/') != std::string::npos && whole.starts_with(text))) &&
             stays(whole);
    })) << text;
  }
}

TEST(Anonymize, HidesTheDigitsOfImagesDisksAndAddresses) {
  const std::string text = recording_of(
      {story_line(0, R"({apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {
          containers: [{image: 7781.ecr/a, ports: [{hostIP: 10.7781.0.1}]}],
          volumes: [{rbd: {monitors: ['10.7781.0.1'], image: '7781'}}, {image: {reference: 7781.ecr/b}},
                    {azureDisk: {diskURI: /7781/a}}, {vsphereVolume: {volumePath: '7781'}},
                    {gcePersistentDisk: {pdName: '7781'}}, {iscsi: {iqn: '7781'}},
                    {awsElasticBlockStore: {volumeID: 'aws://z/vol-7781'}}]}})"),
       story_line(0,
                  "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v}, spec: {csi: "
                  "{volumeHandle: 'arn:7781/7781'}}}")},
      kAnonymized);
  EXPECT_THAT(text, AllOf(HasSubstr("volumeHandle"), Not(HasSubstr("7781"))));
}

TEST(Anonymize, KeepsThatAKubeletRejectedAPodAndForWhichResource) {
  const auto failed = [](const std::string& status) {
    return recording_of(
        {story_line(0,
                    "{apiVersion: v1, kind: Pod, metadata: {name: p}, status: {" + status + "}}")},
        kAnonymized);
  };
  EXPECT_THAT(failed("message: 'Pod was rejected: ocelot'"),
              HasSubstr(R"("message":"Pod was rejected")"));
  for (const std::string reason : {"OutOfcpu", "OutOfnvidia.com/gpu", "OutOfhugepages-2Mi"})
    EXPECT_THAT(failed("reason: " + reason), HasSubstr(reason));
}

TEST(Anonymize, KeepsWhatItIsToldTo) {
  const std::string text = recording_of(
      {story_line(0,
                  "{apiVersion: v1, kind: Node, metadata: {name: vision-teamB, labels: "
                  "{example.com/Rack: visions}}}")},
      {.anonymize = true, .kept_names = {"vision", "example.com/Rack", "team", "teama"}});
  EXPECT_THAT(text, AllOf(HasSubstr(R"("vision-)"), HasSubstr(R"("example.com/Rack")"),
                          Not(HasSubstr("visions")), Not(HasSubstr("teamB"))));
}

TEST(Anonymize, KeepsTheLinksOfTheVendorsPrintouts) {
  std::vector<std::string> printouts = {"\ufeff\x1b[4m" + bridged_printout()};
  if (const auto folder = sample_path("topo")) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(*folder)) {
      if (entry.path().extension() == ".txt") printouts.push_back(read_file(entry.path()));
    }
    EXPECT_GT(printouts.size(), 1);
  }
  const auto described = [](const std::string& printout) {
    const Result<GpuLinks> links = parse_gpu_links(printout);
    std::string text;
    for (int a = 0; links && a < links->count(); ++a) {
      for (int b = 0; b < a; ++b) {
        const GpuLinks::Pair& pair = links->pair(a, b);
        text += fmt::format("{} {} {} {} {},", pair.lanes, static_cast<int>(pair.least),
                            static_cast<int>(pair.most), links->gpu(a).numa == links->gpu(b).numa,
                            static_cast<int>(links->gpu(a).nearest_nic));
      }
    }
    return text;
  };
  EXPECT_THAT(described(printouts[0]), Not(IsEmpty()));
  for (const std::string& printout : printouts) {
    api::TextEntry entry;
    entry.set_key("platoon.sched/gpu-topology");
    entry.set_value(printout);
    Anonymizer({}).apply(entry);
    EXPECT_EQ(described(entry.value()), described(printout)) << entry.value();
  }
}

// What the engine does with a recording, with each name as its place in the file.
struct Decisions {
  std::vector<std::string> lines;
  std::map<std::string, int> counts;  // By the first word of a line.

  template <class... Values>
  void add(const std::string& what, const Values&... values) {
    lines.push_back(what + (fmt::format(" {}", values) + ...));
    ++counts[what];
  }
};

void add_simulation(const std::string& path, Decisions& decisions) {
  const Snapshot snapshot = load_snapshot({path}).value();
  const auto pod = [&](const PodRef& ref) {
    return std::ranges::find(snapshot.pods, ref.uid, &Pod::uid) - snapshot.pods.begin();
  };
  const Simulation simulation = simulate(snapshot, unchecked(options_from()));
  for (const Placement& placed : simulation.placements) {
    decisions.add(
        placed.devices.empty() ? "placed" : "allocated", pod(placed.bind.pod),
        std::ranges::find(snapshot.nodes, placed.bind.node, &Node::name) - snapshot.nodes.begin(),
        fmt::format("{}", fmt::join(placed.gpus, ",")), placed.claimed_gpus.millis());
  }
  for (const Wait& wait : simulation.pending)
    decisions.add(std::string(to_string(wait.status.reason)), pod(wait.pod));
  for (const Eviction& eviction : simulation.preemptions) {
    for (const Victim& victim : eviction.victims) decisions.add("victim", pod(victim.pod));
  }
}

Decisions decisions_on(const std::string& recording) {
  const TempDir folder;
  const std::string path = folder.write("r.jsonl", recording);
  Decisions decisions;
  add_simulation(path, decisions);
  SchedulerOptions options = unchecked(options_from());
  const LoadedScenario loaded = load_scenario({.files = {path}}, {&options, 1}).value();
  for (const History& history :
       {loaded.baseline.value_or(History()), replay(loaded.scenario, std::move(options))}) {
    for (const Spell& spell : history.spells) {
      decisions.add("spell", spell.member, spell.node, static_cast<int>(spell.use),
                    spell.from.time_since_epoch().count(), spell.to.time_since_epoch().count());
    }
    const Figures figures = figures_of(loaded.scenario, history);
    decisions.add("figures", figures.utilization, figures.useful_utilization, figures.fragmentation,
                  figures.restarts, figures.left_waiting, figures.all.p95.count(),
                  figures.locality.mean_nodes, figures.locality.mean_racks.value_or(0));
    for (const QueueFigures& queue : figures.by_queue)
      decisions.add("queue", queue.waits.jobs, queue.gpu_hours, queue.owed_gpu_hours.value_or(0));
  }
  return decisions;
}

TEST(Anonymize, ChangesNoDecisionOrFigureOfARandomCluster) {
  std::map<std::string, int> counts;
  for (int seed = 1; seed <= setting("PLATOON_SEEDS", 40) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const Story story = random_story(seed);
    const std::string hidden = recording_of(story, kAnonymized);
    EXPECT_FALSE(RE2::PartialMatch(hidden, "(?i)celot|zebu|example|quipe"));
    const Decisions plain = decisions_on(recording_of(story, {}));
    EXPECT_EQ(fmt::format("{}", fmt::join(decisions_on(hidden).lines, "\n")),
              fmt::format("{}", fmt::join(plain.lines, "\n")));
    for (const auto& [what, count] : plain.counts) counts[what] += count;
  }
  for (const char* what : {"placed", "allocated", "victim", "Unschedulable", "WaitingForQuota",
                           "Unsupported", "spell", "queue"})
    EXPECT_GT(counts[what], 5) << what;
}

TEST(Aliases, SortAsTheTextsDoInAnyCaseOrScriptEvenIfTheyComeLate) {
  Dice dice(1);
  std::vector<std::string> names(3000);
  for (std::string& name : names) {
    for (int length = dice.roll(1, 8); length > 0; --length)
      name += dice.pick({"a", "b", "m", "y", "z", "-", ".", "1", "9", "A", "Z", "_1", "я", "数"});
  }
  Aliases aliases;
  aliases.keep_words("ma yy");
  for (size_t i = 0; i < 100; ++i) aliases.note(names[i]);
  aliases.settle();
  std::map<std::string, std::string> by_name;
  for (const std::string& name : names) by_name[name] = aliases.of(name);
  for (auto next = std::next(by_name.begin()); next != by_name.end(); ++next)
    EXPECT_LT(std::prev(next)->second, next->second) << next->first;
  EXPECT_THAT(aliases.of("ma-secret-10"),
              AllOf(StartsWith("ma-"), EndsWith("-10"), Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace platoon::test
