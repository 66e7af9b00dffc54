// The engine against trying every layout on a small tree.

#include <array>
#include <iostream>

#include "cluster/world.h"
#include "model/marks.h"
#include "support/dice.h"
#include "support/matchers.h"

namespace platoon::test {
namespace {

struct Host {
  int block;
  int rack;
  int gpus;  // Free.
  int cpus;
};

struct Worker {
  int gpus;
  int cpus;
  bool operator==(const Worker&) const = default;
};

using Spans = std::array<size_t, 3>;  // Blocks, racks and nodes.

struct Puzzle {
  std::vector<Host> hosts;
  std::vector<Worker> workers;
  const char* required = nullptr;

  Spans spans(const std::vector<int>& layout) const {
    std::array<std::set<int>, 3> used;
    for (const int host : layout) {
      used[0].insert(hosts[host].block);
      used[1].insert(hosts[host].block * 10 + hosts[host].rack);
      used[2].insert(host);
    }
    return {used[0].size(), used[1].size(), used[2].size()};
  }

  void search(std::vector<int>& layout, std::optional<Spans>& best) {
    const Spans now = spans(layout);
    if ((required != nullptr && now[required == kBlock ? 0 : 1] > 1) || (best && now >= *best))
      return;
    const size_t next = layout.size();
    if (next == workers.size()) {
      best = now;
      return;
    }
    const Worker& worker = workers[next];
    const int first = next > 0 && workers[next - 1] == worker ? layout.back() : 0;
    for (int i = first; i < std::ssize(hosts); ++i) {
      const Host before = hosts[i];
      if (before.gpus < worker.gpus || before.cpus < worker.cpus) continue;
      hosts[i].gpus -= worker.gpus;
      hosts[i].cpus -= worker.cpus;
      layout.push_back(i);
      search(layout, best);
      layout.pop_back();
      hosts[i] = before;
    }
  }

  std::optional<Spans> optimum() {
    std::vector<int> layout;
    std::optional<Spans> best;
    search(layout, best);
    return best;
  }

  std::optional<Spans> platoons() const {
    World world;
    for (size_t i = 0; i < hosts.size(); ++i) {
      const Host& host = hosts[i];
      const std::string name = std::to_string(i);
      world.add(racked_node(name, std::to_string(host.block), std::to_string(host.rack)));
      world.add(bound_pod("on-" + name, name, 8 - host.gpus, 64 - host.cpus));
    }
    for (size_t i = 0; i < workers.size(); ++i) {
      const Pod pod = in_gang(make_pod('g' + std::to_string(i), workers[i].gpus, workers[i].cpus),
                              "g", static_cast<int>(workers.size()));
      world.add(required == nullptr ? pod : annotated(pod, marks::kRequiredTopology, required));
    }
    if (world.run() == 0) return std::nullopt;
    std::vector<int> layout;
    std::vector<Host> left = hosts;
    for (size_t i = 0; i < workers.size(); ++i) {
      Host& host = left[layout.emplace_back(std::stoi(world.node_of('g' + std::to_string(i))))];
      EXPECT_GE(host.gpus -= workers[i].gpus, 0);
      EXPECT_GE(host.cpus -= workers[i].cpus, 0);
    }
    return spans(layout);
  }
};

Puzzle make_puzzle(int seed, int roles) {
  Dice dice(seed);
  Puzzle puzzle{.required = dice.pick<const char*>({nullptr, nullptr, nullptr, kBlock, kRack})};
  for (int n = dice.roll(4, 11); n > 0; --n) {
    puzzle.hosts.push_back(
        {dice.roll(0, 2), dice.roll(0, 2), dice.pick({2, 4, 5, 8, 8}), dice.pick({16, 40, 64})});
  }
  for (int role = 0; role < roles; ++role) {
    const Worker worker = {dice.pick({role == 0 ? 2 : 0, 1, 2, 3, 4, 8}), dice.pick({4, 8, 24})};
    puzzle.workers.insert(puzzle.workers.end(), dice.roll(1, roles == 1 ? 10 : 8 / roles), worker);
  }
  return puzzle;
}

TEST(BruteForce, AGangOfOneShapeIsAlwaysPlacedOptimally) {
  int spread = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    Puzzle puzzle = make_puzzle(seed, 1);
    const std::optional<Spans> best = puzzle.optimum();
    ASSERT_EQ(puzzle.platoons(), best) << "seed " << seed;
    spread += best && (*best)[1] > 1 ? 1 : 0;
  }
  EXPECT_GT(spread, 100);
}

TEST(BruteForce, ASmallMixedGangIsPlacedWheneverItCanBe) {
  int fitting = 0;
  int optimal = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    Puzzle puzzle = make_puzzle(seed, 2 + seed % 3);
    const std::optional<Spans> best = puzzle.optimum();
    const std::optional<Spans> got = puzzle.platoons();
    ASSERT_EQ(got.has_value(), best.has_value()) << "seed " << seed;
    fitting += best ? 1 : 0;
    optimal += best && got == best ? 1 : 0;
  }
  std::cout << optimal << " of " << fitting << " mixed gangs were placed optimally\n";
  EXPECT_GT(optimal, fitting * 9 / 10);
}

}  // namespace
}  // namespace platoon::test
