#include "plugins/noderules/image_locality.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace platoon {
namespace {

struct Stock {
  int nodes = 0;
  absl::flat_hash_map<ImageId, int> nodes_with;

  int count(ImageId id) const {
    const auto found = nodes_with.find(id);
    return found == nodes_with.end() ? 0 : found->second;
  }
};

struct Wanted {
  std::vector<ImageId> images;  // Of containers and of volumes.
  int64_t containers = 0;

  auto operator<=>(const Wanted&) const = default;
};

class HasImages final : public Preference {
 public:
  HasImages(Wanted wanted, const Stock& stock)
      : images_(std::move(wanted.images)), containers_(wanted.containers), stock_(stock) {}

  std::optional<int64_t> raw_score(const NodeState& node) const override {
    constexpr int64_t kLeast = int64_t{23} << 20;
    const int64_t most = (int64_t{1000} << 20) * std::max<int64_t>(containers_, 1);
    const std::vector<Image>& present = node.node().images;
    int64_t sum = 0;
    for (const ImageId id : images_) {
      const auto found = std::ranges::lower_bound(present, id, {}, &Image::id);
      if (found == present.end() || found->id != id) continue;
      const double share = static_cast<double>(stock_.count(id)) / stock_.nodes;
      sum += static_cast<int64_t>(
          std::min(static_cast<double>(found->bytes) * share, static_cast<double>(most)));
    }
    return kMaxScore * (std::clamp(sum, kLeast, most) - kLeast) / (most - kLeast);
  }

  int normalize(int64_t raw, const Range& /*range*/) const override {
    return static_cast<int>(raw);
  }
  bool is_stated() const override { return false; }

  uint64_t epoch() const override {
    uint64_t mixed = stock_.nodes;
    for (const ImageId id : images_) mixed = mixed * 1'000'003 + stock_.count(id);
    return mixed;
  }

 private:
  std::vector<ImageId> images_;
  int64_t containers_;
  const Stock& stock_;
};

}  // namespace

struct ImageLocality::State {
  Stock stock;
  RulePool<Wanted, HasImages> rules;
};

ImageLocality::ImageLocality() : state_(std::make_unique<State>()) {}
ImageLocality::~ImageLocality() = default;

Preferences ImageLocality::prefer(std::span<const Pod* const> pods, const Cluster& /*cluster*/) {
  const Stock& stock = state_->stock;
  const auto tells_nodes_apart = [&](ImageId id) {
    return stock.count(id) > 0 && stock.count(id) < stock.nodes;
  };
  return for_each_pod<Preferences>(pods, [&](const Pod& pod) -> Preferences::value_type {
    if (std::ranges::none_of(pod.images, tells_nodes_apart) &&
        std::ranges::none_of(pod.volume_images, tells_nodes_apart))
      return nullptr;
    Wanted wanted{pod.images, std::ssize(pod.images)};
    std::ranges::copy(pod.volume_images, std::back_inserter(wanted.images));
    return state_->rules.get(wanted, stock);
  });
}

void ImageLocality::count_node(const Node& node, int sign) {
  Stock& stock = state_->stock;
  stock.nodes += sign;
  for (const Image& image : node.images) {
    int& nodes = stock.nodes_with[image.id];
    nodes += sign;
    if (nodes == 0) stock.nodes_with.erase(image.id);
  }
}

}  // namespace platoon
