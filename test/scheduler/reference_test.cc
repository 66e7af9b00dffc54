// The engine against one without caches, queues or trees.

#include "cluster/world.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

struct Size {
  int gpus = 0;
  int cpus = 0;
};

struct Machine {
  Size size;
  std::string pool;
  bool is_cordoned = false;
};

struct Job {
  std::string name;
  int members = 1;
  Size size;
  int priority = 0;
  std::string pool;
  std::vector<std::string> nodes;  // Empty while it waits.
};

class NaiveEngine {
 public:
  std::map<std::string, Machine> machines;
  std::vector<Job> jobs;  // Oldest first.

  std::vector<Job*> line() {
    std::vector<Job*> waiting;
    for (Job& job : jobs) {
      if (job.nodes.empty()) waiting.push_back(&job);
    }
    std::ranges::stable_sort(waiting, std::greater(), &Job::priority);
    return waiting;
  }

  int room(const Job& job, const std::string& node) const {
    const Machine& machine = machines.at(node);
    if (machine.is_cordoned || (!job.pool.empty() && job.pool != machine.pool)) return 0;
    const Size in_use = used(node);
    return std::min((machine.size.gpus - in_use.gpus) / job.size.gpus,
                    (machine.size.cpus - in_use.cpus) / job.size.cpus);
  }

  // The fewest nodes; each in turn the best with which the rest still fit. Empty if it does not
  // fit.
  std::multiset<std::string> place(const Job& job) const {
    std::vector<std::string> open;
    for (const auto& [name, machine] : machines) {
      if (room(job, name) > 0) open.push_back(name);
    }
    std::ranges::stable_sort(open, std::greater(),
                             [&](const std::string& node) { return score(job, node); });
    std::multiset<std::string> chosen;
    for (int left = job.members, nodes = fewest_nodes(job, open, left); left > 0 && nodes > 0;
         --nodes) {
      for (size_t i = 0; i < open.size(); ++i) {
        std::vector<std::string> rest = open;
        rest.erase(rest.begin() + static_cast<int>(i));
        const int taken = std::min(left, room(job, open[i]));
        const int more = fewest_nodes(job, rest, left - taken);
        if (more < 0 || more >= nodes) continue;
        for (int n = 0; n < taken; ++n) chosen.insert(open[i]);
        left -= taken;
        open = rest;
        break;
      }
    }
    return chosen;
  }

 private:
  Size used(const std::string& node) const {
    Size sum;
    for (const Job& job : jobs) {
      const auto count = static_cast<int>(std::ranges::count(job.nodes, node));
      sum = {sum.gpus + count * job.size.gpus, sum.cpus + count * job.size.cpus};
    }
    return sum;
  }

  int score(const Job& job, const std::string& node) const {
    const Size size = machines.at(node).size;
    const Size in_use = used(node);
    return (10 * ((in_use.gpus + job.size.gpus) * 100 / size.gpus) +
            (in_use.cpus + job.size.cpus) * 100 / size.cpus) /
           11;
  }

  int fewest_nodes(const Job& job, const std::vector<std::string>& nodes, int pods) const {
    std::multiset<int, std::greater<>> rooms;
    for (const std::string& node : nodes) rooms.insert(room(job, node));
    int count = 0;
    for (auto room = rooms.begin(); pods > 0; pods -= *room++, ++count) {
      if (room == rooms.end()) return -1;
    }
    return count;
  }
};

void set_machine(Dice& dice, const std::string& name, NaiveEngine& naive, World& world) {
  const Size size = {dice.pick({4, 8, 8}), dice.pick({32, 64})};
  Machine& machine = naive.machines.try_emplace(name, Machine{size}).first->second;
  machine.pool = dice.pick({"a", "b"});
  machine.is_cordoned = dice.chance(15);
  Node node = labelled(make_node(name, machine.size.gpus, machine.size.cpus), "pool", machine.pool);
  node.unschedulable = machine.is_cordoned;
  world.add(node);
}

void submit(Dice& dice, const std::string& name, NaiveEngine& naive, World& world) {
  const Job job{name,
                dice.pick({1, 1, 2, 3, 5, 9}),
                {dice.pick({1, 1, 2, 3, 4, 8}), dice.pick({1, 4, 12})},
                dice.pick({0, 0, 5}),
                dice.pick({"", "", "a"})};
  naive.jobs.push_back(job);
  for (int i = 0; i < job.members; ++i) {
    Pod pod = make_pod(name + std::to_string(i), job.size.gpus, job.size.cpus);
    pod.priority = job.priority;
    if (!job.pool.empty()) pod.demand.node_selector = {{"pool", job.pool}};
    world.add(job.members > 1 ? in_gang(pod, name, job.members) : pod);
  }
}

TEST(Reference, GivesTheSamePlacementsThroughRandomHistories) {
  int placed = 0;
  int refused = 0;
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    NaiveEngine naive;
    World world(
        R"(profiles: [{plugins: {postFilter: {disabled: [{name: "*"}]}}, pluginConfig: [{name: Gang, args: {reserveAfterSeconds: 0}}, {name: BinPack, args:
      {scoringStrategy: {resources: [{name: nvidia.com/gpu, weight: 10}, {name: cpu}]}}}]}])");
    for (int step = 0; step < 60; ++step) {
      const int roll = step < 5 ? 0 : dice.roll(0, 9);
      if (roll < 2) {
        set_machine(dice, 'n' + std::to_string(dice.roll(0, 9)), naive, world);
      } else if (roll < 7 || naive.jobs.empty()) {
        submit(dice, 'j' + std::to_string(step) + '-', naive, world);
      } else {
        const auto job = naive.jobs.begin() + dice.roll(0, static_cast<int>(naive.jobs.size()) - 1);
        world.remove(job->name);
        naive.jobs.erase(job);
      }
      if (dice.chance(5)) world.restart();
      if (dice.chance(30)) continue;

      world.run();
      for (Job* job : naive.line()) {
        std::multiset<std::string> got;
        for (int i = 0; i < job->members; ++i)
          got.insert(world.node_of(job->name + std::to_string(i)));
        got.erase("");
        ASSERT_EQ(got, naive.place(*job)) << "seed " << seed << ", " << job->name;
        ASSERT_TRUE(got.empty() || std::ssize(got) == job->members);
        for (const std::string& node : got) ASSERT_LE(got.count(node), naive.room(*job, node));
        job->nodes.assign(got.begin(), got.end());
        ++(got.empty() ? refused : placed);
      }
    }
  }
  EXPECT_GT(placed, 1000);
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace platoon::test
