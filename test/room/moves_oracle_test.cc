// Moves against a brute force that tries every set of jobs and every layout. It shares no code with
// the engine. PLATOON_SEEDS sets how many clusters there are.

#include <algorithm>
#include <bit>
#include <iostream>

#include "room/moving_world.h"
#include "support/dice.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

constexpr int kNodesPerRack = 3;
constexpr int kCpusPerNode = 64;
constexpr int kMostPlayed = 500;

struct PlainJob {
  std::string name;
  int gpus = 0;  // Of each member, as is the next.
  int cpus = 0;
  bool needs_rack = false;
  bool is_movable = false;
  int age = 0;
  std::vector<int> nodes;  // One for each member.
};

struct Puzzle {
  int nodes = 0;
  std::vector<PlainJob> jobs;
  PlainJob taker;
};

class Packer {
 public:
  Packer(const Puzzle& puzzle, unsigned moved)
      : gpus_(puzzle.nodes, 8), cpus_(puzzle.nodes, kCpusPerNode), loose_{&puzzle.taker} {
    for (size_t i = 0; i < puzzle.jobs.size(); ++i) {
      const PlainJob& job = puzzle.jobs[i];
      if ((moved >> i & 1U) != 0) {
        loose_.push_back(&job);
      } else {
        for (const int node : job.nodes) add(job, node, 1);
      }
    }
  }

  bool has_room(const PlainJob& job, int node) const {
    return gpus_[node] >= job.gpus && cpus_[node] >= job.cpus;
  }
  void add(const PlainJob& job, int node, int sign) {
    gpus_[node] -= sign * job.gpus;
    cpus_[node] -= sign * job.cpus;
  }
  // `last` is the node of the member before.
  bool fits(size_t job = 0, size_t member = 0, int last = 0) {
    if (job == loose_.size()) return true;
    const PlainJob& own = *loose_[job];
    if (member == own.nodes.size()) return fits(job + 1);
    for (int node = last; node < std::ssize(gpus_); ++node) {
      const bool leaves_rack = member > 0 && node / kNodesPerRack != last / kNodesPerRack;
      // A gang that is moved gets no more racks than it had.
      const bool had_one_rack =
          job > 0 && own.nodes.front() / kNodesPerRack == own.nodes.back() / kNodesPerRack;
      if (!has_room(own, node) || ((own.needs_rack || had_one_rack) && leaves_rack)) continue;
      add(own, node, 1);
      const bool does = fits(job, member + 1, node);
      add(own, node, -1);
      if (does) return true;
    }
    return false;
  }

 private:
  std::vector<int> gpus_;
  std::vector<int> cpus_;
  std::vector<const PlainJob*> loose_;
};

Puzzle draw_puzzle(Dice& dice) {
  Puzzle puzzle{.nodes = dice.roll(3, 9)};
  puzzle.taker = {"taker",
                  dice.pick({4, 6, 8, 8}),
                  dice.pick({1, 32}),
                  dice.chance(40),
                  false,
                  dice.pick({600, kHour, 20 * kHour}),
                  std::vector<int>(dice.roll(1, 3))};
  int movable = 0;
  for (int tries = 3 * puzzle.nodes; tries > 0; --tries) {
    PlainJob job{fmt::format("j{:02}", tries),    dice.pick({1, 1, 2, 2, 3, 4}),
                 dice.pick({1, 8, 24}),           dice.chance(50),
                 movable < 13 && dice.chance(75), dice.roll(100, 3 * kHour)};
    Packer room(puzzle, 0);
    const int first = dice.roll(0, puzzle.nodes - 1);
    for (int members = dice.pick({1, 1, 1, 2}); members > 0; --members) {
      const int node = job.nodes.empty() ? first : dice.roll(0, puzzle.nodes - 1);
      if (!room.has_room(job, node) ||
          (job.needs_rack && node / kNodesPerRack != first / kNodesPerRack))
        break;
      room.add(job, node, 1);
      job.nodes.push_back(node);
    }
    if (job.nodes.empty() || dice.chance(20) || puzzle.jobs.size() == 20) continue;
    movable += job.is_movable ? 1 : 0;
    puzzle.jobs.push_back(job);
  }
  return puzzle;
}

std::string describe(const PlainJob& job) {
  return fmt::format("{}: {} GPUs and {} CPUs on {}{}{}\n", job.name, job.gpus, job.cpus,
                     fmt::join(job.nodes, ","), job.needs_rack ? ", in one rack" : "",
                     job.is_movable ? ", movable" : "");
}

std::string describe(const Puzzle& puzzle) {
  std::string text = fmt::format("{} nodes\n{}", puzzle.nodes, describe(puzzle.taker));
  for (const PlainJob& job : puzzle.jobs) text += describe(job);
  return text;
}

// The pods that move, and the GPU-seconds that they lose.
using Price = std::pair<int64_t, int64_t>;

Price price_of(const Puzzle& puzzle, unsigned moved) {
  Price price;
  for (size_t i = 0; i < puzzle.jobs.size(); ++i) {
    const PlainJob& job = puzzle.jobs[i];
    const int64_t pods = (moved >> i & 1U) != 0 ? std::ssize(job.nodes) : 0;
    price.first += pods;
    price.second += pods * job.gpus * (job.age + 600);
  }
  return price;
}

int64_t worth_of(const PlainJob& taker) { return std::ssize(taker.nodes) * taker.gpus * taker.age; }

std::optional<Price> least_price(const Puzzle& puzzle) {
  unsigned movable = 0;
  int free = 8 * puzzle.nodes;
  for (size_t i = 0; i < puzzle.jobs.size(); ++i) {
    movable |= puzzle.jobs[i].is_movable ? 1U << i : 0;
    free -= puzzle.jobs[i].gpus * static_cast<int>(puzzle.jobs[i].nodes.size());
  }
  if (free < puzzle.taker.gpus * std::ssize(puzzle.taker.nodes)) return std::nullopt;
  std::vector<std::pair<Price, unsigned>> sets;
  for (unsigned set = movable; set != 0; set = (set - 1) & movable) {
    if (const Price price = price_of(puzzle, set); price.second <= worth_of(puzzle.taker))
      sets.emplace_back(price, set);
  }
  std::ranges::sort(sets);
  for (const auto& [price, set] : sets) {
    // Beyond this the brute force takes too long.
    if (price.first > 7) break;
    if (Packer(puzzle, set).fits()) return price;
  }
  return std::nullopt;
}

class MovesOracle : public MovingWorld {
 protected:
  void add_job(const PlainJob& job, bool runs) {
    const int members = static_cast<int>(job.nodes.size());
    for (int i = 0; i < members; ++i) {
      Pod pod = aged(make_pod(job.name + '-' + std::to_string(i), job.gpus, job.cpus), job.age);
      if (members > 1) pod = in_gang(pod, job.name, members);
      if (members > 1 && job.needs_rack) pod = annotated(pod, marks::kRequiredTopology, kRack);
      if (runs) pod.node_name = 'n' + std::to_string(job.nodes[i]);
      world.add(job.is_movable ? movable(pod) : pod);
    }
  }

  // Returns the new nodes of the pods that are moved.
  std::map<std::string, std::string> solve(const Puzzle& puzzle) {
    world = World();
    for (int i = 0; i < puzzle.nodes; ++i)
      world.add(racked_node('n' + std::to_string(i), "b", 'r' + std::to_string(i / kNodesPerRack)));
    for (const PlainJob& job : puzzle.jobs) add_job(job, true);
    add_job(puzzle.taker, false);
    const Plan plan = world.decide();
    world.cluster().carry_out(plan);
    std::map<std::string, std::string> moves;
    for (const Eviction& eviction : plan.evictions) {
      for (const Victim& victim : eviction.victims) moves[victim.pod.name] = victim.new_node;
    }
    return moves;
  }

  // The old pods go and their successors come in any order, among rivals that are ahead in line.
  // Those may move further jobs.
  void play_out(const Puzzle& puzzle, const std::map<std::string, std::string>& moves, Dice& dice) {
    for (int i = 0; i < 8 * puzzle.nodes; i += 2)
      world.add(aged(make_pod("rival" + std::to_string(i), 1, 1), 23 * kHour));
    std::vector<std::string> leaving;
    leaving.reserve(moves.size());
    for (const auto& [name, node] : moves) leaving.push_back(name);
    std::vector<Pod> coming;
    while (!leaving.empty() || !coming.empty()) {
      if (coming.empty() || (!leaving.empty() && dice.chance(50))) {
        std::swap(leaving.back(), leaving[dice.roll(0, static_cast<int>(leaving.size()) - 1)]);
        coming.push_back(tear_down(leaving.back()).at(0));
        leaving.pop_back();
      } else {
        world.add(coming.back());
        coming.pop_back();
      }
      const size_t seen = world.evicted().size();
      world.pass(dice.roll(0, 5));
      const std::vector<std::string> evicted = world.evicted();
      leaving.insert(leaving.end(), evicted.begin() + static_cast<ptrdiff_t>(seen), evicted.end());
    }
  }
};

TEST_F(MovesOracle, NoMoveIsNeedlessEveryMovedPodHasItsSeatAndNearlyEveryPlanIsTheLeast) {
  const int first = setting("PLATOON_SEED", 0);
  const int seeds = setting("PLATOON_SEEDS", 400);
  std::map<std::string, int> counts;
  for (int seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE("PLATOON_SEEDS=1 PLATOON_SEED=" + std::to_string(seed));
    Dice dice(seed);
    const Puzzle puzzle = draw_puzzle(dice);
    const std::map<std::string, std::string> moves = solve(puzzle);
    if (Packer(puzzle, 0).fits()) {
      EXPECT_THAT(moves, IsEmpty());
      continue;
    }
    const std::optional<Price> least = least_price(puzzle);
    counts["solvable"] += least ? 1 : 0;
    if (moves.empty()) continue;

    unsigned moved = 0;
    for (size_t i = 0; i < puzzle.jobs.size(); ++i) {
      if (moves.contains(puzzle.jobs[i].name + "-0") && puzzle.jobs[i].is_movable) moved |= 1U << i;
    }
    const Price price = price_of(puzzle, moved);
    ASSERT_EQ(price.first, std::ssize(moves)) << "a gang is split, or a job has not opted in";
    EXPECT_LE(price.second, worth_of(puzzle.taker));
    for (unsigned rest = moved; rest != 0; rest &= rest - 1) {
      const int job = std::countr_zero(rest);
      EXPECT_FALSE(Packer(puzzle, moved & ~(1U << job)).fits())
          << puzzle.jobs[job].name << " could stay in " << testing::PrintToString(moves) << '\n'
          << describe(puzzle);
    }
    counts["solved"] += least ? 1 : 0;
    counts["with the fewest moves"] += least && price.first == least->first ? 1 : 0;
    counts["and the least lost work"] += price == least ? 1 : 0;

    if (seed >= first + kMostPlayed) continue;
    play_out(puzzle, moves, dice);
    EXPECT_EQ(world.bound("taker"), std::ssize(puzzle.taker.nodes)) << world.message("taker-0");
    const std::vector<std::string> moved_later = world.evicted();
    for (const std::string& name : moved_later) EXPECT_NE(world.node_of(name), "") << name;
    for (const auto& [name, node] : moves)
      EXPECT_TRUE(world.node_of(name) == node || std::ranges::count(moved_later, name) > 0) << name;
    EXPECT_EQ(holds("moved"), 0);
  }
  for (const auto& [what, count] : counts) std::cout << what << ": " << count << '\n';
  EXPECT_GE(counts["solvable"], seeds / 10);
  EXPECT_GE(counts["solved"], counts["solvable"] * 9 / 10 - 1);
  EXPECT_GE(counts["and the least lost work"], counts["solved"] * 8 / 10 - 1);
}

}  // namespace
}  // namespace platoon::test
