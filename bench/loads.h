#pragma once

// Valid clusters that can be grown in many dimensions.

#include <functional>
#include <string>
#include <vector>

#include "scheduler/event.h"

namespace platoon::test {

// The first half of the nodes, the pool "busy", is full of one-GPU pods of all ages. The second
// half, the pool "free", is empty. Racks have 16 nodes, blocks 256, and there are 4 zones.
struct Load {
  explicit Load(int count);

  int nodes;
  std::vector<QueueSpec> queues;
  std::vector<Event> objects;
  std::vector<Pod> running;
  std::vector<Pod> waiting;
  std::vector<Event> later;  // One a second, once the waiting pods have had their turn.
};

struct Dimension {
  std::string name;
  int size;  // A large one for 500 nodes.
  std::function<void(Load&, int size)> grow;
};

const std::vector<Dimension>& dimensions();

// The present time of a load.
inline constexpr Time kLoadTime{std::chrono::hours(48)};

}  // namespace platoon::test
