#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "model/demand.h"
#include "plugins/devices/inventory.h"

namespace platoon {

// Finds devices on one node for the claims of one pod.
class Allocator {
 public:
  struct Pick {
    size_t claim;
    const DeviceWish::Choice* choice;
    const PublishedDevice* published;
    Capacities share;
  };
  using Picks = std::vector<Pick>;
  // Of what is free of each GPU. Less is better.
  using Waste = std::function<int64_t(std::span<const GpuAmount> free)>;

  Allocator(Inventory& inventory, const Node& node, std::vector<const DeviceWish*> wishes,
            RequiredLink link);

  // How many such pods fit one after the other, up to `most`.
  int count(int most);
  // The first alternatives that fit. Of their devices: the best-linked GPUs, then other devices on
  // the GPUs' PCIe roots, then the least waste, then the fullest, then those that leave the best
  // GPUs behind.
  std::optional<Picks> best(const Waste& waste = nullptr);
  // From 0 to 100, by alternatives and links.
  int score(const Picks& picks) const;
  // What is free of each GPU after these picks.
  std::vector<GpuAmount> free_gpus(const Picks& picks) const;

 private:
  struct Request {
    size_t claim;
    const std::vector<DeviceWish::Choice>* choices;
    bool is_for_gpus;
  };

  // Each returns true to end the search, with the picks in place.
  bool fill(size_t request);
  bool take(size_t request, const DeviceWish::Choice& choice,
            std::span<const PublishedDevice* const> candidates, int64_t count);
  bool finish();

  std::vector<const PublishedDevice*> candidates_for(const Request& request,
                                                     const DeviceWish::Choice& choice) const;
  bool is_free(const Pick& pick) const;
  bool has_counters_for(const PublishedDevice& published) const;
  bool meets_constraints(const Pick& pick) const;
  GpuSet linked_gpus(std::span<const Pick> picks) const;
  std::array<int64_t, 7> merit() const;

  Inventory& inventory_;
  const Node& node_;
  std::vector<const DeviceWish*> wishes_;
  RequiredLink link_;
  std::vector<const PublishedDevice*> devices_;
  std::vector<const PublishedDevice*> gpus_;  // In the order of the node's links.
  const GpuLinks* links_ = nullptr;
  std::vector<Request> requests_;

  Picks picks_;
  size_t first_own_ = 0;  // Those before are of the pods counted so far.
  int64_t steps_ = 0;
  bool seeks_best_ = false;
  const Waste* waste_ = nullptr;
  size_t solutions_ = 0;
  std::optional<Picks> best_;
  std::array<int64_t, 7> best_merit_{};
};

}  // namespace platoon
