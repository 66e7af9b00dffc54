#pragma once

#include <bit>
#include <memory>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "model/gpu_links.h"

namespace platoon {

// Which sets NVIDIA's device plugin may give a container. Its best-effort policy cuts the free GPUs
// into groups of the size asked for and one leftover, takes the cut with the most points, and
// answers with that cut's best group. Ties fall at random, so there may be several answers.
class Predictor {
 public:
  // With more free GPUs than this, nothing is predicted.
  static constexpr int kMostFree = 16;

  explicit Predictor(const GpuLinks& links);

  // In rising order; `size` is from 1 to the number of free GPUs. Where the printout hides PCIe
  // paths, it holds every set that any of the possible paths would allow.
  const std::vector<GpuSet>& possible_sets(GpuSet free, int size);

  // The plugin's own score of a set, with the least that hidden paths may be worth.
  int points(GpuSet set) { return least_.of(set); }

  size_t cached() const { return answers_.size() + least_.cached() + most_.cached(); }

 private:
  // The points of sets and cuts, for one reading of the hidden paths.
  class Points {
   public:
    struct Cut {
      int total = 0;
      int top = 0;  // The best group of the cut, in the best cut where that is lowest.
    };

    Points(const GpuLinks& links, Pcie GpuLinks::Pair::*path);
    int of(GpuSet set);
    Cut best_cut(GpuSet set, int size);
    size_t cached() const { return cuts_.size(); }

   private:
    int count_;
    std::vector<int> pairs_;
    std::vector<int> sets_;  // By set, if there are few enough GPUs; -1 until known.
    absl::flat_hash_map<std::pair<GpuSet, int>, Cut> cuts_;
  };

  std::vector<GpuSet> predict(GpuSet free, int size);
  bool may_win(GpuSet group, GpuSet free, int size);

  bool follows_policy_;
  bool is_exact_ = true;
  Points least_;
  Points most_;
  absl::flat_hash_map<std::pair<GpuSet, int>, std::unique_ptr<const std::vector<GpuSet>>> answers_;
};

// Calls `visit` with `chosen` plus each subset of `from` that has `size` GPUs.
template <class Visit>
void for_each_subset(GpuSet from, int size, GpuSet chosen, const Visit& visit) {
  if (size == 0) return visit(chosen);
  for (int spare = std::popcount(from) - size; spare >= 0; --spare) {
    const GpuSet lowest = from & -from;
    from ^= lowest;
    for_each_subset(from, size - 1, chosen | lowest, visit);
  }
}

}  // namespace platoon
