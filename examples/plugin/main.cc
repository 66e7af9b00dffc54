// A build of platoon with one more plugin.

#include <algorithm>

#include "cli/cli.h"

namespace {

// Limits how many GPU pods share a node, and with it the node's disks and network cards.
class GpuPodLimit final : public platoon::FilterPlugin {
 public:
  explicit GpuPodLimit(int limit) : limit_(limit) {}

  platoon::Fit filter(const platoon::Shape& shape, const platoon::NodeState& node) const override {
    if (shape.gpus == 0) return platoon::Fit::yes();
    const auto present = std::ranges::count_if(
        node.pods(), [](const platoon::Pod* pod) { return !pod->demand.container_gpus.empty(); });
    return {limit_ - static_cast<int>(present)};
  }

  std::string rejection(const platoon::Shape& /*shape*/,
                        const platoon::NodeState& /*node*/) const override {
    return "node(s) had " + std::to_string(limit_) + " GPU pods already";
  }

 private:
  int limit_;
};

}  // namespace

int main(int argc, char** argv) {
  platoon::Registry registry;
  registry.add({"GpuPodLimit", [](const platoon::PluginSetup& setup) {
                  return std::make_unique<GpuPodLimit>(setup.args["pods"].integer(4, 1, 1000));
                }});
  return platoon::cli_main(argc, argv, registry);
}
