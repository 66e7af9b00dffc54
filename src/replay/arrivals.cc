#include "replay/arrivals.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "model/text.h"

namespace platoon {
namespace {

constexpr uint64_t kMostSeeds = 1000;

// std::shuffle and the distributions differ from library to library.
void shuffle_with(std::mt19937_64& random, std::vector<size_t>& items) {
  for (size_t left = items.size(); left > 1; --left)
    std::swap(items[left - 1], items[random() % left]);
}

std::vector<size_t> indexes_below(size_t count) {
  std::vector<size_t> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  return indexes;
}

}  // namespace

std::vector<size_t> shuffled_indexes(size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<size_t> indexes = indexes_below(count);
  shuffle_with(random, indexes);
  return indexes;
}

Arrivals draw_arrivals(std::span<const OpenbPod> list, size_t nodes, int64_t gpu_millis,
                       uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<size_t> by_name = indexes_below(list.size());
  std::ranges::stable_sort(
      by_name, {}, [&](size_t i) -> const auto& { return list[i].name; });
  Arrivals arrivals{by_name, indexes_below(nodes)};
  std::vector<size_t>& pods = arrivals.pods;
  shuffle_with(random, pods);
  shuffle_with(random, arrivals.node_ranks);

  int64_t asked = 0;
  for (const OpenbPod& pod : list) asked += gpu_millis_of(pod);
  if (asked > gpu_millis) {
    // After a shuffle, the last are as random as any.
    for (; asked > gpu_millis; pods.pop_back()) asked -= gpu_millis_of(list[pods.back()]);
    return arrivals;
  }
  for (;;) {
    const size_t drawn = by_name[random() % list.size()];
    // As published, it tests one GPU of the pod, so the last may overshoot.
    if (asked + list[drawn].gpu_milli > gpu_millis) return arrivals;
    asked += gpu_millis_of(list[drawn]);
    pods.push_back(drawn);
  }
}

Result<std::vector<uint64_t>> parse_seeds(std::string_view text) {
  std::vector<uint64_t> seeds;
  for (const std::string& part : std::vector<std::string>(absl::StrSplit(std::string(text), ','))) {
    uint64_t first = 0;
    uint64_t last = 0;
    if (RE2::FullMatch(part, R"( *(\d{1,9}) *)", &first)) {
      last = first;
    } else if (!RE2::FullMatch(part, R"( *(\d{1,9})-(\d{1,9}) *)", &first, &last) || last < first) {
      return fail(quote_text(text) + " is not a list of seeds such as 7, 42-51 or 1,5-7");
    }
    if (seeds.size() + last - first >= kMostSeeds)
      return fail(fmt::format("{} is over the limit of {} seeds", quote_text(text), kMostSeeds));
    for (uint64_t seed = first; seed <= last; ++seed) {
      if (std::ranges::count(seeds, seed) > 0)
        return fail(fmt::format("the seed {} is there twice", seed));
      seeds.push_back(seed);
    }
  }
  return seeds;
}

}  // namespace platoon
