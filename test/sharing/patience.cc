#include "sharing/patience.h"

namespace platoon::test {

// A new engine counts from the creation of the jobs.
std::optional<int64_t> PatienceClock::since(const Scene& scene, const Shares& shares,
                                            int queue) const {
  const std::vector<int> entitled = shares.entitled_pods(queue);
  if (entitled.empty()) return std::nullopt;
  int64_t start = since_.contains(queue) ? since_.at(queue) : scene.now;
  for (const int pod : entitled) {
    if (is_new_) start = std::min(start, scene.complete_since(scene.pods[pod].job));
  }
  return start;
}

void PatienceClock::observe(const Scene& scene) {
  std::map<int, int64_t> next;
  const Shares shares(scene);
  for (int queue = 1; queue < std::ssize(scene.queues); ++queue) {
    if (const std::optional<int64_t> start = since(scene, shares, queue)) next[queue] = *start;
  }
  since_ = std::move(next);
  is_new_ = false;
}

// A job whose right comes from elsewhere, such as a parent's guarantee, goes by its own wait.
bool PatienceClock::has_run_out(const Scene& scene, int job) const {
  const int64_t start =
      since(scene, Shares(scene), scene.jobs[job].queue).value_or(scene.complete_since(job));
  return scene.now - start >= scene.patience;
}

}  // namespace platoon::test
