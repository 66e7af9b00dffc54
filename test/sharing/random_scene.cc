#include "sharing/random_scene.h"

#include <algorithm>

#include "sharing/shares.h"

namespace platoon::test {
namespace {

using Stage = Scene::Stage;

// The brute force doubles with each.
constexpr size_t kMostRunningPods = 14;
constexpr int64_t kMinRuntime = 1800;
constexpr int64_t kMaxRuntime = 72'000;

// Each scene has only some of the features, or hardly any eviction would be legal.
class Generator {
 public:
  explicit Generator(Dice& dice) : dice_(dice) {}

  Scene make() {
    scene_.now = 1'000'000;
    if (has_young_jobs_ && dice_.chance(20)) scene_.min_runtime = kMinRuntime;
    for (int i = dice_.roll(2, 5); i > 0; --i) add_node();
    add_queues();
    for (int i = has_budgets_ ? dice_.roll(1, 2) : 0; i > 0; --i)
      scene_.budgets.push_back({dice_.pick({0, 1, 1, 2}), dice_.chance(50)});
    for (int tries = 0; tries < 60; ++tries) add_running_job(tries);
    for (int i = dice_.pick({1, 1, 1, 2, 2, 3}); i > 0; --i) add_waiting_job();
    if (dice_.chance(15)) any_of(scene_.nodes).is_cordoned = true;
    if (leaves_.size() > 1) {
      add_guarantees();
      add_limits();
    }
    return std::move(scene_);
  }

 private:
  template <class T>
  T& any_of(std::vector<T>& all) {
    return all[dice_.roll(0, static_cast<int>(all.size()) - 1)];
  }

  void add_node() {
    Scene::Node node{.name = 'n' + std::to_string(scene_.nodes.size()),
                     .size = {.gpus = dice_.pick({4, 8, 8}), .cpus = is_cpu_tight_ ? 16 : 64},
                     .rack = dice_.roll(0, 1),
                     .pool = has_pools_ ? dice_.roll(0, 1) : 0,
                     .has_claims = dice_.chance(claims_percent_)};
    if (has_slices_ && (scene_.nodes.empty() || dice_.chance(25))) {
      node.size = {.slices = dice_.pick({4, 8}), .cpus = node.size.cpus};
      node.has_claims = false;
    } else if (has_models_) {
      node.model = dice_.pick({kA100, kH100});
    }
    free_.push_back(node.size);
    scene_.nodes.push_back(std::move(node));
  }

  void add_queues() {
    if (dice_.chance(10)) {
      scene_.queues.push_back({.name = "default"});
      leaves_ = {1};
      return;
    }
    for (int i = dice_.roll(2, is_tree_ ? 3 : 4); i > 0; --i) add_queue(0, 1);
    const int listing = dice_.pick(leaves_);
    scene_.queues[listing].has_namespace = !scene_.queues[listing].is_direct && dice_.chance(10);
  }

  void add_queue(int parent, int depth) {
    const auto index = static_cast<int>(scene_.queues.size());
    Scene::Queue queue{.name = 'q' + std::to_string(index),
                       .parent = parent,
                       .weight = dice_.pick({1, 1, 2, 3}),
                       .priority = has_queue_priorities_ ? dice_.roll(0, 1) : 0,
                       .is_reclaimable = !dice_.chance(5)};
    if (has_pools_ && depth == 1 && dice_.chance(25)) queue.pool = dice_.roll(0, 1);
    if (has_young_jobs_ && dice_.chance(40)) queue.min_runtime = kMinRuntime;
    if (has_young_jobs_ && dice_.chance(40)) queue.min_runtime_before_reclaim = kMinRuntime;
    if (has_max_runtimes_ && dice_.chance(50)) queue.max_runtime = kMaxRuntime;
    scene_.queues.push_back(queue);
    if (!is_tree_ || depth == 3 || !dice_.chance(depth == 1 ? 55 : 15)) {
      leaves_.push_back(index);
      return;
    }
    scene_.queues.push_back({.name = queue.name, .parent = index, .is_direct = true});
    if (dice_.chance(30)) leaves_.push_back(index + 1);
    for (int i = dice_.pick({1, 2, 2}); i > 0; --i) add_queue(index, depth + 1);
  }

  Size random_size(bool has_gpus, bool wants_slices, int most) {
    if (!has_gpus) return {.cpus = dice_.pick({2, 4, 8})};
    const int cpus = is_cpu_tight_ ? dice_.pick({1, 2, 4, 8}) : 1;
    if (wants_slices) return {.slices = std::min(dice_.pick({1, 2, 4}), most), .cpus = cpus};
    return {.gpus = std::min(dice_.pick({1, 2, 2, 4, 4, 8}), most), .cpus = cpus};
  }

  // Adds it as a waiting one.
  Scene::Job& add_job(int members, int most_gpus) {
    const auto index = static_cast<int>(scene_.jobs.size());
    Scene::Job job{.name = 'j' + std::to_string(index),
                   .queue = dice_.pick(leaves_),
                   .priority = dice_.pick({0, 0, 1, 2}),
                   .minimum = dice_.chance(35) ? dice_.roll(1, members) : members,
                   .needs_rack = members > 1 && dice_.chance(30),
                   .mixes_models = has_models_ && scene_.jobs.size() % 3 == 0,
                   .uses_claims = dice_.chance(claims_percent_),
                   .is_protected = has_protected_jobs_ && dice_.chance(25)};
    if (scene_.queues[job.queue].has_namespace) job.ns = scene_.queues[job.queue].name;
    if (has_pools_ && dice_.chance(30)) job.pool = dice_.roll(0, 1);
    const bool has_gpus = !is_cpu_tight_ || dice_.chance(70);
    const bool wants_slices = has_slices_ && dice_.chance(40);
    const bool has_leader = members > 1 && dice_.chance(35);
    const bool is_mixed = job.minimum == members && dice_.chance(30);
    Size size = random_size(has_gpus, wants_slices, most_gpus);
    if (has_large_runs_ && size.gpus > 0 && members > 1) size.gpus = most_gpus;
    for (int rank = 0; rank < members; ++rank) {
      Scene::Pod pod{.name = members == 1 ? job.name : job.name + '-' + std::to_string(rank),
                     .job = index,
                     .size = size,
                     .is_leader = has_leader && rank == 0};
      if (pod.is_leader || (is_mixed && rank > 0))
        pod.size = random_size(has_gpus && dice_.chance(60), wants_slices, most_gpus);
      scene_.pods.push_back(std::move(pod));
    }
    scene_.jobs.push_back(std::move(job));
    return scene_.jobs.back();
  }

  bool place(int index, int rack, std::vector<Size>& free) {
    Scene::Pod& pod = scene_.pods[index];
    const Scene::Job& job = scene_.jobs[pod.job];
    const auto count = static_cast<int>(free.size());
    for (int i = 0, first = dice_.roll(0, count - 1); i < count; ++i) {
      const int node = (first + i) % count;
      const Size left = {free[node].gpus - pod.size.gpus, free[node].slices - pod.size.slices,
                         free[node].cpus - pod.size.cpus};
      if (std::min({left.gpus, left.slices, left.cpus}) < 0 || !scene_.may_use(pod.job, node) ||
          (job.needs_rack && scene_.nodes[node].rack != rack) ||
          (pod.size.gpus > 0 && job.uses_claims != scene_.nodes[node].has_claims))
        continue;
      free[node] = left;
      pod.node = node;
      pod.stage = Stage::kRunning;
      return true;
    }
    return false;
  }

  void add_running_job(int tries) {
    const size_t first = scene_.pods.size();
    const bool is_large = has_large_runs_ && tries < 10;
    // Late ones are small, to fill the gaps.
    const Scene::Job& job = add_job(is_large ? dice_.roll(2, 4) : dice_.pick({1, 1, 1, 2, 2, 3, 4}),
                                    tries < 30 ? 8 : dice_.pick({1, 2, 4}));
    const int rack = dice_.roll(0, 1);
    const int64_t age = dice_.pick({300, 2000, 9000, 30'000, 100'000}) + dice_.roll(0, 200);
    const int budget = dice_.roll(0, 3);
    std::vector<Size> free = free_;
    bool fits = scene_.pods.size() <= kMostRunningPods;
    for (size_t index = first; index < scene_.pods.size() && fits; ++index) {
      Scene::Pod& pod = scene_.pods[index];
      pod.started = scene_.now - age;
      pod.created = pod.started - 10;
      const bool is_extra = static_cast<int>(index - first) >= job.minimum;
      if (!place(static_cast<int>(index), rack, free)) fits = is_extra && dice_.chance(30);
      if (!has_budgets_ || job.ns != "ml") continue;
      for (int i = 0; i < std::ssize(scene_.budgets); ++i) {
        if (i == budget || dice_.chance(8)) pod.budgets.push_back(i);
      }
      if (pod.stage == Stage::kRunning && dice_.chance(30))
        pod.health = dice_.pick({PodHealth::kPending, PodHealth::kUnready});
    }
    if (fits) {
      free_ = std::move(free);
    } else {
      scene_.pods.resize(first);
      scene_.jobs.pop_back();
    }
  }

  void add_waiting_job() {
    const size_t first = scene_.pods.size();
    const bool is_small = has_large_runs_ && dice_.chance(70);
    Scene::Job& job = add_job(is_small ? 1 : dice_.pick({1, 1, 2, 2, 3}), is_small ? 1 : 8);
    job.priority = dice_.roll(0, 3);
    job.never_preempts = dice_.chance(8);
    for (const Scene::Queue& queue : scene_.queues) {
      if (queue.has_namespace && dice_.chance(25)) job.ns = queue.name;
    }
    const int64_t created = scene_.now - dice_.pick({10, 10, 1000, 5000}) - dice_.roll(0, 200);
    for (size_t index = first; index < scene_.pods.size(); ++index)
      scene_.pods[index].created = created;
    takers_.push_back(job.queue);
  }

  void add_guarantees() {
    Amounts left{};
    for (const Scene::Node& node : scene_.nodes) {
      left[node.model.value_or(kGpus)] += node.size.gpus * kUnit;
      left[kSlices] += node.size.slices * kSliceMillis;
      left[kCpus] += node.size.cpus * kUnit;
    }
    // More may be guaranteed than there is, as after the loss of a node.
    if (dice_.chance(10)) left[kGpus] += 8 * kUnit;
    const auto take = [&](Measure measure, int most) {
      const int64_t amount = std::min(left[measure], dice_.roll(1, 4) * kUnit * most / 4);
      left[measure] -= amount;
      return amount;
    };
    std::vector<int> queues = takers_;
    queues.insert(queues.end(), leaves_.begin(), leaves_.end());
    for (const int index : queues) {
      Scene::Queue& queue = scene_.queues[index];
      if (queue.is_direct || queue.guaranteed != kNoneStated || dice_.chance(30)) continue;
      const Measure model = dice_.pick({kA100, kH100});
      int64_t plain = take(kGpus, 16) + take(model, 8);
      if (has_models_ && dice_.chance(60)) queue.guaranteed[model] = take(model, 8);
      if (has_slices_ && dice_.chance(50)) queue.guaranteed[kSlices] = take(kSlices, 4);
      for (const Measure part : kParts) plain += queue.guaranteed[part].value_or(0);
      if (queue.guaranteed == kNoneStated || dice_.chance(50)) queue.guaranteed[kGpus] = plain;
      if (dice_.chance(is_cpu_tight_ ? 60 : 15)) queue.guaranteed[kCpus] = take(kCpus, 24);
    }
    for (size_t index = scene_.queues.size() - 1; index > 0; --index) {
      if (!scene_.queues[index].is_direct || dice_.chance(50)) continue;
      const int parent = scene_.queues[index].parent;
      const int64_t of_children = Shares(scene_).guarantee(parent)[kGpus];
      scene_.queues[parent].guaranteed[kGpus] = of_children + take(kGpus, 8);
    }
  }

  void add_limits() {
    const Shares shares(scene_);
    for (int index = 1; index < std::ssize(scene_.queues) && has_limits_; ++index) {
      if (scene_.queues[index].is_direct || dice_.chance(50)) continue;
      const Measure measure =
          dice_.pick({kGpus, kGpus, has_models_ ? kH100 : kGpus, is_cpu_tight_ ? kCpus : kGpus});
      const int64_t near_use = shares.usage()[index][measure] + dice_.pick({-2, 0, 2, 4}) * kUnit;
      const int64_t limit = std::max(near_use, shares.guarantee(index)[measure]);
      scene_.queues[index].limit[measure] = (limit + kUnit - 1) / kUnit * kUnit;
    }
  }

  Dice& dice_;
  const bool is_tree_ = dice_.chance(40);
  const bool is_cpu_tight_ = dice_.chance(25);
  const bool has_queue_priorities_ = dice_.chance(25);
  const bool has_limits_ = dice_.chance(25);
  const bool has_models_ = dice_.chance(25);
  const bool has_slices_ = dice_.chance(15);
  const bool has_pools_ = dice_.chance(20);
  const bool has_budgets_ = dice_.chance(25);
  const bool has_protected_jobs_ = dice_.chance(20);
  const bool has_young_jobs_ = dice_.chance(20);
  const bool has_max_runtimes_ = dice_.chance(15);
  const bool has_large_runs_ = dice_.chance(20);
  const int claims_percent_ = dice_.chance(15) ? dice_.pick({50, 100}) : 0;
  Scene scene_;
  std::vector<Size> free_;
  std::vector<int> leaves_;  // The queues that get jobs.
  std::vector<int> takers_;  // Those of the waiting jobs.
};

}  // namespace

Scene random_scene(Dice& dice) { return Generator(dice).make(); }

}  // namespace platoon::test
