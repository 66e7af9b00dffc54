#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "model/gpu_links.h"
#include "plugins/devices/inventory.h"

namespace platoon {

// A claim that is to be allocated.
struct ClaimToServe {
  const DeviceWish* wish;
  std::vector<const Node*> nodes;  // All must reach its devices.
};

// Some claims and the devices that they could have, as numbers.
struct DeviceProblem {
  static constexpr int kMostGrants = 32;  // Of one claim.
  // Counters of equal size are added up for bounds, such as all of a GPU's slices of memory.
  static constexpr size_t kUnits = 4;
  using Weights = std::array<Millis, kUnits>;

  // A counter of a pool, or a capacity of a device that can be shared.
  struct Counter {
    Millis left = 0;
    size_t unit = 0;
  };
  struct Draw {
    int counter;
    Millis amount;
  };
  // A counter set's devices in use must all be in one group. Both index `holders`.
  struct Groups {
    int set;
    std::vector<int> groups;
  };
  struct Item {
    const PublishedDevice* published;
    bool is_shareable = false;
    int link = -1;  // For a GPU, its row in its node's links.
    int card = 0;   // Equal for the partitions of one counter set.
    // For its first use. None if it is in use already.
    std::vector<Draw> draws;
    std::vector<Groups> groups;
  };
  struct Candidate {
    int item;
    std::vector<Draw> share;
    std::vector<std::vector<int>> values;  // For each of its option's constraints.
    Weights weights{};                     // The least that a pick takes.
  };
  // An alternative of a request.
  struct Option {
    const DeviceWish::Choice* choice;
    int count = 1;
    bool is_admin = false;
    std::vector<int> constraints;
    std::vector<Candidate> candidates;  // Those that are ready for use come first.
    int kind = 0;  // Equal only for options that can swap any of their devices, or that are one.
    bool is_loose = false;  // Its devices are whole, and nothing else depends on which they are.
  };
  struct Wish {
    const DeviceWish* source;
    std::vector<std::vector<Option>> requests;
    bool has_admin = false;
  };

  std::vector<Item> items;
  std::vector<Counter> counters;
  std::vector<int> holders;
  std::vector<int> attribute_of_value;  // By the number of a value.
  int attributes = 0;
  int cards = 0;
  std::deque<Wish> wishes;
  std::vector<const Wish*> claims;  // One for each ClaimToServe. Equal claims have the same.
  std::string fault;                // Of a selector on one of the devices.

  // Incomplete if it has a fault, or if `is_cut_short`.
  bool is_cut_short = false;
  static DeviceProblem of(std::span<const ClaimToServe> claims, Inventory& inventory,
                          WorkMeter& meter);
};

// A node's GPUs, in the order of its links if those fit them.
struct NodeGpus {
  std::vector<const PublishedDevice*> devices;
  const GpuLinks* links = nullptr;

  static NodeGpus of(const Node& node, Inventory& inventory);
};

bool can_prepare(const Node& node, const Device& device);

}  // namespace platoon
