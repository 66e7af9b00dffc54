#include <map>

#include "cluster/world.h"
#include "scheduler/diagnosis/wording.h"
#include "scheduler/state/gang_progress.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

// Pods with the same "team" label are a gang of at least three.
class TeamsOfThree final : public GroupPlugin {
 public:
  std::optional<Membership> membership(const Pod& pod) const override {
    const auto team = pod.labels.find("team");
    if (!team) return std::nullopt;
    return Membership{.id = std::string(*team), .name = std::string(*team)};
  }
  Admission admit(const Members& /*members*/) const override { return {.minimum = 3}; }
};

TEST(GroupPlugin, NeedsToStateOnlyMembershipAndAMinimum) {
  SchedulerOptions options = options_from();
  options.profiles[0].add(std::make_unique<TeamsOfThree>());
  World world(std::move(options));
  const auto add_member = [&](const char* name) {
    world.add(labelled(make_pod(name, 8), "team", "t"));
  };
  world.add_nodes(2);
  add_member("p0");
  add_member("p1");
  EXPECT_EQ(world.run(), 0);
  EXPECT_EQ(world.message("p0"), "2 of 3 members are ready");

  add_member("p2");
  add_member("p3");
  EXPECT_EQ(world.run(), 0);
  EXPECT_THAT(world.message("p0"), StartsWith("2 of 3 pods fit"));

  world.add(make_node("n3"));
  EXPECT_EQ(world.run(), 3);
  world.add(make_node("n4"));
  EXPECT_EQ(world.run(), 1);

  // The placed members are in the tree too, so a replacement starts on its own.
  world.remove("p0");
  world.remove("p1");
  add_member("p4");
  EXPECT_EQ(world.run(), 1);
}

// Pods go by name, and belong to the subgroup that is named by their first letter.
class GangTree : public testing::Test {
 protected:
  using Names = std::vector<std::string>;

  void add(std::vector<const Pod*>& to, const Names& names) {
    for (const std::string& name : names) {
      pods[name] = make_pod(name, 1);
      to.push_back(&pods[name]);
    }
  }

  GangSpec subgroup(const std::string& name, int min_pods) const {
    GangSpec spec{.name = "subgroup " + name, .min_pods = min_pods};
    for (const auto& [pod_name, pod] : pods) {
      if (pod_name.starts_with(name))
        spec.members.push_back({&pod, static_cast<int>(spec.members.size())});
    }
    return spec;
  }

  static Names names_of(const std::vector<const Pod*>& some) {
    Names names;
    for (const Pod* pod : some) names.push_back(pod->name);
    return names;
  }

  std::map<std::string, Pod> pods;
  Members members;
  Admission admission;
};

TEST_F(GangTree, AnEmptyTreeBecomesAFlatOneOfTheReadyAndPlacedPods) {
  add(members.ready, {"c", "a"});
  add(members.placed, {"b", "e", "f"});
  add(members.blocked, {"d"});
  admission.minimum = 2;
  const GangProgress progress = GangProgress::derive(members, admission);
  std::string ranks;
  for (const auto& [pod, rank] : admission.whole.members) ranks += pod->name + std::to_string(rank);
  EXPECT_EQ(ranks, "a0b1c2e3f4");
  EXPECT_EQ(admission.whole.min_pods, 2);
  EXPECT_EQ(admission.missing, 0);
  EXPECT_EQ(progress.spare(), 1);
}

TEST_F(GangTree, TheSmallestSubgroupIsTheMinimumAndTheOthersStartWholeOrWait) {
  add(members.ready, {"a0", "a1", "a2", "b0", "b1", "c0"});
  admission.whole = {.min_children = 1,
                     .children = {subgroup("a", 3), subgroup("b", 2), subgroup("c", 2)}};
  const GangProgress progress = GangProgress::derive(members, admission);
  EXPECT_THAT(names_of(progress.essential()), ElementsAre("b0", "b1"));
  EXPECT_EQ(admission.minimum, 2);
  EXPECT_EQ(admission.missing, 2);
  ASSERT_EQ(progress.together().size(), 1);
  EXPECT_THAT(names_of(progress.together()[0]), ElementsAre("a0", "a1", "a2"));
  for (const auto& [name, pod] : pods) EXPECT_EQ(progress.is_withheld(pod), name == "c0") << name;
}

TEST_F(GangTree, ASubgroupKeepsItsMinimumWhenTheGangSparesPods) {
  add(members.placed, {"a0", "b0", "b1", "b2"});
  admission = {.minimum = 2, .whole = {.children = {subgroup("a", 1), subgroup("b", 1)}}};
  const GangProgress progress = GangProgress::derive(members, admission);
  EXPECT_EQ(progress.spare(), 2);
  for (const auto& [name, pod] : pods) EXPECT_EQ(progress.can_spare(pod), name > "b0") << name;
}

TEST_F(GangTree, AGangThatWaitsForItsGroupObjectSparesNobody) {
  add(members.placed, {"a0", "a1"});
  admission.wait = {WaitReason::kWaitingForMembers, "The PodGroup g does not exist"};
  EXPECT_EQ(GangProgress::derive(members, admission).spare(), 0);
}

TEST_F(GangTree, AChildThatOnlyHasTopologyIsNoSubgroup) {
  add(members.ready, {"a0", "b0"});
  admission.whole = {.min_children = 1, .children = {subgroup("a", 0), subgroup("b", 2)}};
  admission.whole.children[0].is_topology_only = true;
  GangProgress::derive(members, admission);
  EXPECT_EQ(word(admission.wait.value_or(Diagnosis())).message,
            "1 of 2 members of the subgroup b are ready");
}

}  // namespace
}  // namespace platoon::test
