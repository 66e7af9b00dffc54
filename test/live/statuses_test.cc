// The status of groups, as the daemon's logic writes it, beside models of the controllers that read
// and write it too. They need no server.
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "cluster/objects.h"
#include "codec/kinds.h"
#include "live/coordinator.h"
#include "live/group_requests.h"
#include "model/marks.h"
#include "support/dice.h"
#include "support/matchers.h"
#include "support/settings.h"
#include "support/steps.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;
using std::chrono::seconds;

struct StoredPod {
  Pod pod;
  bool is_running = false;

  bool is_active() const { return pod.phase == PodPhase::kActive; }
};

// Pods of 8 GPUs, nodes of 8 GPUs and groups, with a Coordinator that sees each change at once.
class StatusWorld {
 public:
  explicit StatusWorld(uint64_t seed = 1)
      : dice(seed), coordinator_(options_from(), {.writes_volcano_status = true}, metrics_) {
    spdlog::set_level(spdlog::level::off);
  }

  void add_group(const std::string& version, const std::string& kind, const std::string& name,
                 const Json& spec) {
    groups[name] = {
        {"apiVersion", version},
        {"kind", kind},
        {"metadata",
         {{"namespace", make_pod("p", 0).ns}, {"name", name}, {"uid", name}, {"generation", 3}}},
        {"spec", spec},
        {"status", Json::object()}};
    publish(name);
  }

  void set_status(const std::string& name, const Json& patch) {
    const Json before = status(name);
    groups[name]["status"].merge_patch(patch);
    if (status(name) != before) publish(name);
  }
  const Json& status(const std::string& name = "g") { return groups[name]["status"]; }
  std::string phase() { return status().value("phase", ""); }

  void add_nodes(int count) {
    for (; count > 0; --count) coordinator_.observe({make_node(fmt::format("n{}", ++count_))});
  }

  // `mark` is the label or annotation that names the group.
  void add_pods(int count, std::string_view mark, const std::string& group = "g",
                const std::string& scheduler = "platoon") {
    for (; count > 0; --count) {
      Pod pod =
          annotated(labelled(make_pod(fmt::format("p{}", ++count_), 8), mark, group), mark, group);
      pod.scheduler_name = scheduler;
      publish(pods[pod.uid] = {pod});
    }
  }

  void publish(const StoredPod& stored) {
    coordinator_.observe({.event = stored.pod,
                          .version = std::to_string(++count_),
                          .is_running = stored.is_running});
  }

  void remove(std::string uid) {
    has_collected = has_collected || pods.at(uid).pod.phase == PodPhase::kSucceeded;
    pods.erase(uid);
    coordinator_.observe({PodDeleted{std::move(uid)}});
  }

  // A pod or a node comes, or a pod moves on.
  void change_at_random(std::string_view mark) {
    const int choice = dice.roll(0, 11);
    if (choice == 0) return add_nodes(1);
    if (choice < 5 || pods.empty()) return add_pods(1, mark);
    StoredPod& stored =
        std::next(pods.begin(), dice.roll(0, static_cast<int>(pods.size()) - 1))->second;
    if (choice == 5 || stored.pod.terminating) return remove(stored.pod.uid);
    if (choice < 8) {
      stored.pod.terminating = true;
    } else if (stored.is_running) {
      stored.pod.phase = choice == 8 ? PodPhase::kFailed : PodPhase::kSucceeded;
      stored.is_running = false;
    } else {
      stored.is_running = stored.is_active() && !stored.pod.node_name.empty();
    }
    publish(stored);
  }

  // Runs until all is quiet. Binds land one by one, seconds apart, and in any order.
  void settle() {
    for (int quiet = 0, rounds = 0; quiet < 4; ++rounds) {
      ASSERT_LT(rounds, 500) << "the writes never end";
      controller();
      Coordinator::Step step = flattened(coordinator_.step(now_));
      std::ranges::move(step.urgent, std::back_inserter(urgent));
      for (const Write& write : step.background) carry_out(write);
      if (!step.background.empty()) continue;
      now_ += seconds(1);
      if (++quiet < 4 || urgent.empty()) continue;
      std::swap(urgent[dice.roll(0, static_cast<int>(urgent.size()) - 1)], urgent.back());
      const Write write = std::move(urgent.back());
      urgent.pop_back();
      carry_out(write);
      quiet = 0;
    }
  }

  template <class Predicate>
  int count(Predicate predicate) const {
    return static_cast<int>(
        std::ranges::count_if(pods, [&](const auto& entry) { return predicate(entry.second); }));
  }

  Dice dice;
  std::map<std::string, StoredPod> pods;
  std::map<std::string, Json> groups;
  std::vector<Write> urgent;
  bool starts_pods = false;
  bool has_collected = false;
  std::vector<int> failures;  // The answers to the next writes of a status, last first.
  int status_writes = 0;
  std::function<void()> controller = [] {};
  std::function<void(const Json& before)> after_write = [](const Json& /*before*/) {};

 private:
  void publish(const std::string& name) {
    Json& group = groups[name];
    group["metadata"]["resourceVersion"] = std::to_string(++count_);
    const std::string version = group["apiVersion"];
    const std::string json = group.dump();
    const ObjectKind* kind =
        find_kind(group["kind"].get<std::string>(), version.substr(0, version.find('/')));
    coordinator_.observe({.event = kind->decode({json}).value(), .group_json = json});
  }

  int write_status(const GroupStatusWrite& write) {
    const std::string& name = write.group->name;
    ++status_writes;
    if (!failures.empty()) {
      const int answer = failures.back();
      failures.pop_back();
      if (answer == 409) publish(name);
      return answer;
    }
    Json& group = groups[name];
    const kube::Request request = to_group_request(write);
    const std::string version = group["apiVersion"];
    EXPECT_EQ(request.path,
              fmt::format("/apis/{}/namespaces/{}/{}/{}{}", version, write.group->ns,
                          group["kind"] == "PodGroup" ? "podgroups" : "compositepodgroups", name,
                          version.starts_with("scheduling.volcano.sh") ? "" : "/status"));
    Json body = Json::parse(request.body);
    if (group["metadata"]["resourceVersion"] != body["metadata"]["resourceVersion"]) return 409;
    const Json before = status(name);
    set_status(name, body["status"]);
    after_write(before);
    return 200;
  }

  void carry_out(const Write& write) {
    int answer = std::holds_alternative<EvictionWrite>(write) ? 429 : 200;
    if (const auto* status = std::get_if<GroupStatusWrite>(&write)) answer = write_status(*status);
    if (const auto* bind = std::get_if<Bind>(&write)) {
      StoredPod& stored = pods.at(bind->pod.uid);
      stored.pod.node_name = bind->node;
      stored.is_running = starts_pods;
      publish(stored);
    }
    coordinator_.finish({write, answer}, now_);
  }

  Metrics metrics_;
  Coordinator coordinator_;
  Time now_ = Time(seconds(1'740'000'000));
  int count_ = 0;
};

const Json kForeignCondition = {
    {"type", "Audited"}, {"status", "False"}, {"extra", {{"by", "another"}}}};

Json condition_in(const Json& status, const std::string& type, const char* list = "conditions") {
  for (const Json& condition : status.value(list, Json::array())) {
    if (condition["type"] == type) return condition;
  }
  return Json::object();
}

constexpr std::string_view kVolcanoMark = "scheduling.k8s.io/group-name";

// The phase at the end of a session of Volcano's scheduler, with `Pending` taken on to `Inqueue`.
std::string phase_by_volcano(const StatusWorld& world, int minimum) {
  const int ended = world.count([](const StoredPod& p) { return !p.is_active(); });
  const int succeeded =
      world.count([](const StoredPod& p) { return p.pod.phase == PodPhase::kSucceeded; });
  std::map<std::string, int> tasks;
  for (const auto& [uid, p] : world.pods) {
    if (!p.is_active() || (p.pod.terminating && p.pod.node_name.empty())) continue;
    const bool is_binding = std::ranges::any_of(world.urgent, [&, &uid = uid](const Write& write) {
      return std::holds_alternative<Bind>(write) && std::get<Bind>(write).pod.uid == uid;
    });
    ++tasks[p.pod.terminating                        ? "Releasing"
            : p.is_running                           ? "Running"
            : is_binding || !p.pod.node_name.empty() ? "Bound"
                                                     : "Pending"];
  }
  const int scheduled = tasks["Running"] + tasks["Bound"] + tasks["Releasing"] + ended;
  const bool is_excused = tasks["Releasing"] > 0 && tasks["Pending"] == 0 && scheduled >= minimum;
  if (tasks["Running"] > 0 && tasks["Running"] + tasks["Bound"] + succeeded < minimum &&
      !is_excused)
    return "Unknown";
  return scheduled < minimum ? "Inqueue" : scheduled == ended ? "Completed" : "Running";
}

// The condition that Volcano's Job controller reports.
std::string latest_by_volcano(const Json& status) {
  Json latest = {{"type", ""}, {"lastTransitionTime", ""}};
  for (const Json& condition : status.value("conditions", Json::array())) {
    if (condition["status"] == "True" &&
        condition["lastTransitionTime"] > latest["lastTransitionTime"])
      latest = condition;
  }
  return latest["type"];
}

TEST(VolcanoStatus, ASlowStartIsNeverUnknownAndALostMemberIs) {
  StatusWorld world;
  std::vector<std::string> phases;
  world.after_write = [&](const Json& before) {
    if (before.value("phase", "") != world.phase()) phases.push_back(world.phase());
  };
  world.starts_pods = true;
  world.add_group("scheduling.volcano.sh/v1beta1", "PodGroup", "g", {{"minMember", 3}});
  world.add_pods(3, kVolcanoMark);
  world.settle();
  EXPECT_EQ(condition_in(world.status(), "Unschedulable")["reason"], "NotEnoughResources");
  world.add_nodes(3);
  world.settle();
  EXPECT_EQ(latest_by_volcano(world.status()), "Scheduled");

  world.remove(world.pods.begin()->first);
  world.add_pods(1, kVolcanoMark);
  world.settle();
  EXPECT_THAT(phases, ElementsAre("Inqueue", "Running"));
  world.remove(world.pods.begin()->first);
  world.settle();
  EXPECT_THAT(phases, ElementsAre("Inqueue", "Running", "Unknown"));
}

TEST(VolcanoStatus, IsNotUnknownForACollectedMemberOrARaisedMinimum) {
  StatusWorld world;
  world.starts_pods = true;
  world.add_group("scheduling.volcano.sh/v1beta1", "PodGroup", "g", {{"minMember", 3}});
  world.add_nodes(3);
  world.add_pods(3, kVolcanoMark);
  world.settle();
  world.groups["g"]["spec"]["minMember"] = 4;
  world.set_status("g", {{"touched", true}});
  world.add_pods(1, kVolcanoMark);
  world.settle();
  EXPECT_EQ(world.phase(), "Running");

  world.remove(world.pods.rbegin()->first);
  StoredPod& done = world.pods.begin()->second;
  done.pod.phase = PodPhase::kSucceeded;
  done.is_running = false;
  world.publish(done);
  world.remove(done.pod.uid);
  world.settle();
  EXPECT_EQ(world.phase(), "Running");
  world.remove(world.pods.begin()->first);
  world.settle();
  EXPECT_EQ(world.phase(), "Unknown");
}

TEST(VolcanoStatus, BacksOffFromAWriterThatAnswersEachWrite) {
  StatusWorld world;
  world.controller = [&] { world.set_status("g", {{"phase", "Pending"}}); };
  world.add_group("scheduling.volcano.sh/v1beta1", "PodGroup", "g", {{"minMember", 1}});
  world.settle();
  EXPECT_THAT(world.status_writes, AllOf(testing::Gt(1), testing::Lt(8)));
}

TEST(VolcanoStatus, FollowsVolcanosSchedulerThroughRandomHistories) {
  std::map<std::string, int> seen;
  for (int seed = 1; seed <= setting("PLATOON_SEEDS", 90) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StatusWorld world(seed);
    const int minimum = world.dice.roll(1, 3);
    world.starts_pods = world.dice.chance(70);
    world.after_write = [&](const Json& before) {
      if (world.phase() == "Unknown" && before["phase"] != "Unknown") {
        EXPECT_EQ(phase_by_volcano(world, minimum), "Unknown");
      }
    };
    world.add_group("scheduling.volcano.sh/v1beta1", "PodGroup", "g", {{"minMember", minimum}});
    world.set_status("g", {{"phase", "Pending"}, {"conditions", Json::array({kForeignCondition})}});
    world.add_nodes(2);
    for (int change = 0; change < 20; ++change) {
      const std::string before = world.phase();
      world.change_at_random(kVolcanoMark);
      world.settle();
      const std::string expected = phase_by_volcano(world, minimum);
      // platoon leaves a finished group alone, and calls only a gang that was whole unknown.
      if ((world.pods.empty() && before == "Completed") ||
          (expected == "Unknown" && before != "Running" && before != "Unknown"))
        continue;
      const bool is_spared =
          expected == "Unknown" && world.has_collected && world.phase() == "Running";
      EXPECT_TRUE(is_spared || world.phase() == expected)
          << world.phase() << " at change " << change;
      EXPECT_EQ(world.status().value("running", 0),
                world.count([](const StoredPod& p) { return p.is_running && !p.pod.terminating; }));
      ++seen[expected];
    }
    EXPECT_EQ(condition_in(world.status(), "Audited"), kForeignCondition);
  }
  for (const char* phase : {"Inqueue", "Running", "Unknown", "Completed"})
    EXPECT_GT(seen[phase], 10) << phase;
}

TEST(GroupStatuses, AnotherSchedulersGroupIsLeftAlone) {
  for (const auto& [version, mark] :
       {std::pair<std::string, std::string_view>("scheduling.volcano.sh/v1beta1", kVolcanoMark),
        {"scheduling.x-k8s.io/v1alpha1", "scheduling.x-k8s.io/pod-group"},
        {"scheduling.run.ai/v2alpha2", "pod-group-name"},
        {"scheduling.k8s.io/v1beta1", marks::kNativeGroup}}) {
    StatusWorld world;
    world.add_pods(1, mark, "g", "another");
    world.pods.begin()->second.pod.node_name = "elsewhere";
    world.publish(world.pods.begin()->second);
    world.add_group(version, "PodGroup", "g", {{"minMember", 1}});
    world.set_status("g",
                     {{"running", 7}, {"schedulingConditions", Json::array({kForeignCondition})}});
    world.settle();
    EXPECT_EQ(world.status_writes, 0) << version;
  }
}

TEST(GroupStatuses, AWriteThatFailsIsMadeAgain) {
  for (const int answer : {0, 403, 404, 409, 422, 429, 500}) {
    StatusWorld world;
    world.failures = {answer};
    world.add_group("scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", {{"minMember", 1}});
    world.add_pods(1, "scheduling.x-k8s.io/pod-group");
    world.settle();
    world.settle();
    EXPECT_EQ(world.phase(), "Scheduling") << answer;
    EXPECT_EQ(world.status_writes, 2) << answer;
  }
}

// One pass of the PodGroup controller of scheduler-plugins. It lists pods by their label alone, so
// it also counts the `namesakes` that run in other namespaces.
Json reconciled(Json status, const StatusWorld& world, int minimum, int namesakes = 0) {
  const std::string phase = status.value("phase", "");
  const bool has_enough = std::ssize(world.pods) + namesakes >= minimum;
  if (phase == "Finished" || phase == "Failed") return status;
  if (phase.empty() || phase == "Pending") {
    status["phase"] = !phase.empty() && has_enough ? "Scheduling" : "Pending";
    return status;
  }
  const int running = namesakes + world.count([](const StoredPod& p) { return p.is_running; });
  const int succeeded =
      world.count([](const StoredPod& p) { return p.pod.phase == PodPhase::kSucceeded; });
  const int failed =
      world.count([](const StoredPod& p) { return p.pod.phase == PodPhase::kFailed; });
  status = {
      {"running", running}, {"succeeded", succeeded}, {"failed", failed}, {"phase", "Pending"}};
  if (!has_enough) return status;
  status["phase"] = running + succeeded < minimum ? "Scheduling" : "Running";
  if (failed > 0 && failed + running + succeeded >= minimum) status["phase"] = "Failed";
  if (succeeded >= minimum) status["phase"] = "Finished";
  return status;
}

TEST(CoschedulingStatus, IsWhatItsControllerWritesAndIsNeverFoughtOver) {
  enum Controller { kAbsent, kPresent, kCountsOthers };
  std::set<std::string> phases;
  for (int seed = 1; seed <= setting("PLATOON_SEEDS", 60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StatusWorld world(seed);
    const int minimum = world.dice.roll(1, 3);
    const int controller = seed % 3;
    Json expected = Json::object();
    world.controller = [&] {
      for (int pass = 0; pass < 3; ++pass) {
        expected = reconciled(expected, world, minimum);
        if (controller != kAbsent)
          world.set_status("g",
                           reconciled(world.status(), world, minimum, controller == kCountsOthers));
      }
    };
    world.add_group("scheduling.x-k8s.io/v1alpha1", "PodGroup", "g", {{"minMember", minimum}});
    world.add_nodes(2);
    world.add_pods(1, "scheduling.x-k8s.io/pod-group");
    world.settle();
    for (int change = 0; change < 20; ++change) {
      world.change_at_random("scheduling.x-k8s.io/pod-group");
      world.settle();
      const int writes = world.status_writes;
      world.settle();
      EXPECT_EQ(world.status_writes, controller == kPresent ? 0 : writes);
      if (controller != kAbsent) continue;
      EXPECT_EQ(world.phase(), expected["phase"]);
      for (const char* count : {"running", "succeeded", "failed"})
        EXPECT_EQ(world.status().value(count, 0), expected.value(count, 0)) << count;
      phases.insert(world.phase());
    }
  }
  EXPECT_THAT(phases, ElementsAre("Failed", "Finished", "Pending", "Running", "Scheduling"));
}

TEST(KaiStatus, SaysWhyAWholeGangWaitsOnItsPoolAndThenNothing) {
  StatusWorld world;
  const Json other_pool = {{"type", "Other"}, {"nodePool", "b"}, {"transitionID", "4"}};
  world.add_group("scheduling.run.ai/v2alpha2", "PodGroup", "g", {{"minMember", 2}});
  world.add_pods(1, "pod-group-name");
  const Json conditions = {{"conditions", Json::array({kForeignCondition})},
                           {"schedulingConditions", Json::array({other_pool})}};
  world.set_status("g", conditions);
  world.settle();
  EXPECT_EQ(world.status_writes, 0);

  world.add_nodes(1);
  world.add_pods(1, "pod-group-name");
  world.settle();
  const Json all = world.status()["schedulingConditions"];
  ASSERT_THAT(all, SizeIs(2));
  EXPECT_EQ(all[0], other_pool);
  EXPECT_EQ(all[1]["type"], "UnschedulableOnNodePool");
  EXPECT_EQ(all[1]["nodePool"], "default");
  EXPECT_GT(std::stoi(all[1].value("transitionID", "0")), 4);
  EXPECT_THAT(all[1].value("message", ""), StartsWith("1 of 2 pods"));

  world.add_nodes(1);
  world.settle();
  EXPECT_EQ(world.status(), conditions);
  world.add_pods(1, "pod-group-name");
  world.settle();
  EXPECT_EQ(world.status(), conditions);
}

TEST(NativeStatus, NeverGoesBackAndKeepsOtherConditionsThroughRandomHistories) {
  std::set<std::string> reasons;
  for (int seed = 1; seed <= setting("PLATOON_SEEDS", 60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    StatusWorld world(seed);
    const int minimum = world.dice.roll(1, 3);
    const std::string type = seed % 2 == 0 ? "PodGroupScheduled" : "PodGroupInitiallyScheduled";
    world.after_write = [&](const Json& status) {
      Json before = condition_in(status, type);
      Json after = condition_in(world.status(), type);
      EXPECT_NE(before["status"], "True");
      EXPECT_EQ(after["observedGeneration"], 3);
      if (before["status"] == after["status"]) {
        EXPECT_EQ(before["lastTransitionTime"], after["lastTransitionTime"]);
      }
      reasons.insert(after.value("status", "") + ' ' + after.value("reason", ""));
    };
    world.add_group(seed % 2 == 0 ? "scheduling.k8s.io/v1alpha2" : "scheduling.k8s.io/v1beta1",
                    "PodGroup", "g", {{"schedulingPolicy", {{"gang", {{"minCount", minimum}}}}}});
    world.set_status("g", {{"conditions", Json::array({kForeignCondition})}});
    world.add_nodes(1);
    bool was_placed = false;
    for (int change = 0; change < 20; ++change) {
      world.change_at_random(marks::kNativeGroup);
      world.settle();
      was_placed = was_placed || world.count([](const StoredPod& p) {
        return !p.pod.node_name.empty();
      }) >= minimum;
      EXPECT_EQ(condition_in(world.status(), type)["status"] == "True", was_placed);
    }
    EXPECT_EQ(condition_in(world.status(), "Audited"), kForeignCondition);
  }
  EXPECT_THAT(reasons, ElementsAre("False Unschedulable", "True Scheduled"));
}

TEST(NativeStatus, EachGroupOfATreeHasItsOwn) {
  StatusWorld world;
  const auto add = [&](const std::string& name, const std::string& parent, const char* count,
                       int minimum) {
    world.add_group("scheduling.k8s.io/v1alpha3",
                    name.size() == 1 ? "PodGroup" : "CompositePodGroup", name,
                    {{"parentCompositePodGroupName", parent},
                     {"schedulingPolicy", {{"gang", {{count, minimum}}}}}});
  };
  const auto statuses = [&] {
    std::string text;
    for (const auto& [name, group] : world.groups) {
      const std::string type = group.value("kind", "") + "InitiallyScheduled";
      text += name + '=' + condition_in(group["status"], type).value("status", "none") + ' ';
    }
    return text;
  };
  add("a", "top", "minCount", 1);
  add("b", "mid", "minCount", 1);
  add("c", "mid", "minCount", 3);
  add("mid", "top", "minGroupCount", 1);
  add("top", "", "minGroupCount", 2);
  add("loop", "loop", "minGroupCount", 1);
  for (const char* group : {"a", "b", "c", "c", "c"}) world.add_pods(1, marks::kNativeGroup, group);
  world.add_nodes(1);
  world.settle();
  EXPECT_EQ(statuses(), "a=False b=False c=False loop=none mid=False top=False ");
  world.add_nodes(1);
  world.settle();
  const std::string placed = "a=True b=True c=False loop=none mid=True top=True ";
  EXPECT_EQ(statuses(), placed);
  while (!world.pods.empty()) world.remove(world.pods.begin()->first);
  world.add_pods(3, marks::kNativeGroup, "a");
  world.settle();
  EXPECT_EQ(statuses(), placed);
}

}  // namespace
}  // namespace platoon::test
