#include "plugins/topology/predictor.h"

#include <set>

#include "support/matchers.h"
#include "support/printouts.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

GpuLinks dgx1() {
  GpuLinks links = parse_gpu_links(cube_mesh_printout()).value();
  EXPECT_TRUE(links.add_pcie_view(parse_gpu_links(pcie_printout()).value()));
  return links;
}

// Each set as its digits, such as "0123".
std::set<std::string> answers(const GpuLinks& links, GpuSet free, int size) {
  std::set<std::string> sets;
  Predictor predictor(links);
  for (const GpuSet set : predictor.possible_sets(free, size)) {
    std::string digits;
    for (const int index : indexes_of(set)) digits += std::to_string(index);
    sets.insert(digits);
  }
  return sets;
}

TEST(Predictor, GivesTheAnswersOfTheDevicePluginOnACubeMesh) {
  const GpuLinks links = dgx1();
  EXPECT_THAT(answers(links, 0xff, 4), ElementsAre("0123", "4567"));
  EXPECT_THAT(answers(links, 0xff, 3), ElementsAre("023", "123", "467", "567"));
  EXPECT_THAT(answers(links, 0xff, 2), ElementsAre("03", "12", "23", "47", "56", "67"));
  EXPECT_THAT(answers(links, 0b1111, 2), ElementsAre("03", "12"));
  EXPECT_THAT(answers(links, 0b11011, 2), ElementsAre("04"));
  EXPECT_EQ(Predictor(links).points(0b1111), 1120);
}

TEST(Predictor, TheLeftoverCanCostAPodTheBestSet) {
  const std::string text = printout(8, [](int a, int b) {
    if (a / 2 == b / 2) return "PIX";
    return a / 4 == b / 4 ? "NODE" : "SYS";
  });
  EXPECT_THAT(answers(parse_gpu_links(text).value(), 0b11111, 3), ElementsAre("014", "234"));
}

// Of all requests for 2 or more of more free GPUs: those with several answers, with answers of
// different points, and without the best set among them.
std::array<int, 3> census(const GpuLinks& links) {
  Predictor predictor(links);
  std::array<int, 3> counts{};
  for (GpuSet free = 1; free < 256; ++free) {
    for (int size = 2; size < std::popcount(free); ++size) {
      int best = 0;
      for_each_subset(free, size, 0,
                      [&](GpuSet set) { best = std::max(best, predictor.points(set)); });
      std::set<int> points;
      const std::vector<GpuSet> sets = predictor.possible_sets(free, size);
      for (const GpuSet set : sets) points.insert(predictor.points(set));
      counts[0] += sets.size() > 1 ? 1 : 0;
      counts[1] += points.size() > 1 ? 1 : 0;
      counts[2] += points.contains(best) ? 0 : 1;
    }
  }
  return counts;
}

TEST(Predictor, MatchesTheDevicePluginInAllCasesOfTwoRealMachines) {
  const auto folder = sample_path("topo/");
  if (!folder) GTEST_SKIP() << kNoSamples;
  const auto read = [&](const char* name) {
    return parse_gpu_links(read_file(*folder + '/' + name)).value();
  };
  GpuLinks mesh = read("dgx1-v100-cube-mesh-mlx5.txt");
  ASSERT_TRUE(mesh.add_pcie_view(read("dgx1-pcie-only-view-topo-mp.txt")));
  EXPECT_THAT(census(mesh), ElementsAre(128, 19, 34));
  EXPECT_THAT(census(read("pcie-8gpu-dual-socket-ansi.txt")), ElementsAre(246, 0, 32));
}

TEST(Predictor, WithoutThePcieViewMissesNoPossibleAnswer) {
  Predictor exact(dgx1());
  Predictor vague(parse_gpu_links(cube_mesh_printout()).value());
  for (GpuSet free = 1; free < 256; ++free) {
    for (int size = 1; size <= std::popcount(free); ++size) {
      EXPECT_TRUE(
          std::ranges::includes(vague.possible_sets(free, size), exact.possible_sets(free, size)))
          << free << ' ' << size;
    }
  }
}

TEST(Predictor, HandlesSixteenGpus) {
  const std::string text =
      printout(16, [](int a, int b) { return a / 4 == b / 4 ? "PIX" : "SYS"; });
  Predictor predictor(parse_gpu_links(text).value());
  EXPECT_THAT(predictor.possible_sets(0xffff, 4), ElementsAre(0xf, 0xf0, 0xf00, 0xf000));
}

}  // namespace
}  // namespace platoon::test
