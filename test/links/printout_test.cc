#include "codec/gpu_annotations.h"
#include "model/gpu_links.h"
#include "support/matchers.h"
#include "support/printouts.h"
#include "support/test_data.h"

namespace platoon::test {
namespace {

TEST(Printout, EveryRealSampleParses) {
  const auto folder = sample_path("topo");
  if (!folder) GTEST_SKIP() << kNoSamples;
  // The count, and the link between the first and the last GPU.
  const std::map<std::string, std::string> samples = {
      {"a100-pcie-4gpu-bridged-pairs-no-legend", "4 SYS"},
      {"a800-8gpu-nv8-crlf", "8 NV8"},
      {"amd-smi-8gpu-xgmi", "8 xGMI"},
      {"b200-8gpu-gke-a4-nic-legend", "8 NV18"},
      {"dgx-a100-mlx5-columns", "8 NV12"},
      {"dgx-a100-nic-legend", "8 NV12"},
      {"dgx1-pcie-only-view-topo-mp", "8 SYS"},
      {"dgx1-v100-cube-mesh-mlx5", "8 SYS"},
      {"gb200-4gpu-numa-lists", "4 NV18"},
      {"gh200-4gpu-nv6", "4 NV6"},
      {"h100-single-gpu-in-pod", "1"},
      {"hgx-h100-nic-legend-empty-cpu-affinity", "8 NV18"},
      {"pcie-7gpu-soc-old-driver-ansi", "7 SYS"},
      {"pcie-8gpu-all-sys", "8 SYS"},
      {"pcie-8gpu-dual-socket-ansi", "8 SYS"},
      {"rocm-smi-8gpu-xgmi-with-warning", "8 xGMI"},
      {"rocm-smi-mi300a-4gpu", "4 xGMI"},
      {"rtx3090-2gpu-bridged-nv4", "2 NV4"},
      {"v100-8gpu-cube-mesh-ragged-whitespace", "8 NV2"}};
  for (const auto& [name, expected] : samples) {
    const Result<GpuLinks> links = parse_gpu_links(read_file(*folder + '/' + name + ".txt"));
    ASSERT_TRUE(links) << name << ": " << links.error().message;
    const int count = links->count();
    EXPECT_EQ(
        std::to_string(count) + (count > 1 ? ' ' + links->name_of(links->link(0, count - 1)) : ""),
        expected)
        << name;
  }
}

TEST(Printout, OneThatIsCutShortNeverGivesFewerLinks) {
  const std::string text = cube_mesh_printout();
  int refused = 0;
  for (size_t length = 0; length < text.size(); ++length) {
    const Result<GpuLinks> links = parse_gpu_links(text.substr(0, length));
    refused += links ? 0 : 1;
    if (links) {
      EXPECT_EQ(links->count(), 8) << length;
      EXPECT_EQ(links->link(7, 6).lanes, 2) << length;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST(Printout, AGarbledAnnotationIsAWarningAndCountsAsUnknown) {
  std::string text = pcie_printout();
  text.replace(text.find("PHB"), 3, "???");
  const GpuReading links = read_gpu_report({.topology = text});
  EXPECT_EQ(links.report.links, nullptr);
  EXPECT_THAT(links.warnings, ElementsAre(AllOf(HasSubstr("gpu-topology"),
                                                HasSubstr("line 4: GPU2 to GPU0 differs"))));

  const std::string good = pcie_printout();
  for (const char* in_use :
       {"{", "[]", R"({"ml/a": [8]})", R"({"ml/a": [-1]})", R"({"ml/a": "0"})"}) {
    const GpuReading use = read_gpu_report({.topology = good, .in_use = in_use});
    EXPECT_FALSE(use.report.in_use) << in_use;
    EXPECT_THAT(use.warnings, ElementsAre(HasSubstr("gpus-in-use"))) << in_use;
  }
}

}  // namespace
}  // namespace platoon::test
