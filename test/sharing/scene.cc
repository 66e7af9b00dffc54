#include "sharing/scene.h"

#include <fmt/format.h>

#include <algorithm>

namespace platoon::test {
namespace {

constexpr std::array<const char*, kMeasures> kMeasureNames = {"gpu", "A100", "H100", "mig", "cpu"};

std::string flag(bool is_set, const char* name) { return is_set ? fmt::format(", {}", name) : ""; }

template <class T>
std::string field(const char* name, const std::optional<T>& value) {
  return value ? fmt::format(", {} {}", name, *value) : "";
}

std::string words_for(const char* name, const StatedAmounts& amounts) {
  std::string text;
  for (int measure = 0; measure < kMeasures; ++measure) {
    if (amounts[measure]) {
      text += fmt::format(", {} {} {}", name, static_cast<double>(*amounts[measure]) / kUnit,
                          kMeasureNames[measure]);
    }
  }
  return text;
}

std::string words_for(const Size& size) {
  return fmt::format("{} gpu, {}{} cpu", size.gpus,
                     size.slices > 0 ? fmt::format("{} mig, ", size.slices) : "", size.cpus);
}

std::string words_for(const Scene::Queue& queue, const Scene& scene) {
  return fmt::format("queue {} in {}: weight {}, priority {}", queue.name,
                     scene.queues[queue.parent].name, queue.weight, queue.priority) +
         words_for("guaranteed", queue.guaranteed) + words_for("limit", queue.limit) +
         flag(!queue.is_reclaimable, "not reclaimable") +
         flag(queue.has_namespace, "lists its namespace") + field("pool", queue.pool) +
         field("minRuntime", queue.min_runtime) +
         field("minRuntime before reclaim", queue.min_runtime_before_reclaim) +
         field("defaultRuntime", queue.default_runtime) + field("maxRuntime", queue.max_runtime);
}

std::string words_for(const Scene::Job& job, const Scene& scene) {
  return fmt::format("job {}/{} in {}: priority {}, minimum {}", job.ns, job.name,
                     scene.queues[job.queue].name, job.priority, job.minimum) +
         field("pool", job.pool) + field("runtime", job.runtime) +
         flag(job.needs_rack, "one rack") + flag(job.mixes_models, "mixes models") +
         flag(job.uses_claims, "claims") + flag(job.is_protected, "protected") +
         flag(job.never_preempts, "never preempts") +
         flag(job.accepts_eviction, "accepts eviction") + flag(job.is_service, "service") +
         field("replaced by job", job.replaced_by) +
         (job.spares_overdue ? ", spares overdue jobs" : "") +
         field("first reserved at", job.reserved_since);
}

std::string words_for(const Scene::Pod& pod, const Scene& scene) {
  std::string text = pod.name + ": " + words_for(pod.size) + flag(pod.is_leader, "leader");
  if (pod.stage == Scene::Stage::kWaiting)
    return text + fmt::format(", WAITS for {} s", scene.now - pod.created);
  const std::string node = pod.node < 0 ? "no node" : scene.nodes[pod.node].name;
  if (pod.stage == Scene::Stage::kPromised) return text + ", is PROMISED " + node;
  text += fmt::format(", on {} for {} s", node, scene.now - pod.started) +
          flag(pod.stage == Scene::Stage::kLeaving, "LEAVING") +
          flag(pod.health == PodHealth::kPending, "pending") +
          flag(pod.health == PodHealth::kUnready, "unready");
  for (const int budget : pod.budgets) text += fmt::format(", budget {}", budget);
  return text;
}

}  // namespace

std::vector<int> Scene::levels(int queue) const {
  std::vector<int> found;
  for (; queue > 0; queue = queues[queue].parent) found.push_back(queue);
  return found;
}

std::vector<int> Scene::levels_apart(int queue, int other) const {
  std::vector<int> found;
  while (queue != other) {
    if (queue < other) {
      other = queues[other].parent;
      continue;
    }
    found.push_back(queue);
    queue = queues[queue].parent;
  }
  return found;
}

std::optional<int64_t> Scene::inherited(int queue, std::optional<int64_t> Queue::*setting) const {
  while (queue > 0 && !(queues[queue].*setting)) queue = queues[queue].parent;
  return queues[queue].*setting;
}

int64_t Scene::complete_since(int job) const {
  int64_t latest = jobs[job].requeued_at;
  for (const int pod : pods_of(job, Stage::kWaiting)) latest = std::max(latest, pods[pod].created);
  return latest;
}

std::vector<int> Scene::pods_of(int job) const {
  std::vector<int> found;
  int index = 0;
  for (const Pod& pod : pods) {
    if (pod.job == job) found.push_back(index);
    ++index;
  }
  return found;
}

std::vector<int> Scene::pods_of(int job, Stage stage) const {
  std::vector<int> found;
  for (int index = 0; index < std::ssize(pods); ++index) {
    if (pods[index].job == job && pods[index].stage == stage) found.push_back(index);
  }
  return found;
}

Measure Scene::measure_of(int job) const {
  for (const Pod& pod : pods) {
    if (pod.job == job && pod.stage != Stage::kLeaving && pod.size.gpus + pod.size.slices > 0)
      return kGpus;
  }
  return kCpus;
}

Amounts Scene::amounts_of(int pod, int node) const {
  const Size& size = pods[pod].size;
  Amounts amounts{};
  amounts[kSlices] = size.slices * kSliceMillis;
  amounts[kGpus] = size.gpus * kUnit + amounts[kSlices];
  amounts[kCpus] = size.cpus * kUnit;
  if (node >= 0 && nodes[node].model) amounts[*nodes[node].model] = size.gpus * kUnit;
  return amounts;
}

bool Scene::may_use(int job, int node) const {
  const int pool = nodes[node].pool;
  for (const int level : levels(jobs[job].queue)) {
    if (queues[level].pool.value_or(pool) != pool) return false;
  }
  return jobs[job].pool.value_or(pool) == pool;
}

bool Scene::runs_into_window(int job, int node, int64_t start) const {
  if (!nodes[node].closes_at || jobs[job].accepts_eviction) return false;
  const int queue = jobs[job].queue;
  const std::optional<int64_t> declared =
      jobs[job].runtime ? jobs[job].runtime : inherited(queue, &Queue::default_runtime);
  const std::optional<int64_t> cap = inherited(queue, &Queue::max_runtime);
  const int64_t needed =
      cap ? std::min(declared.value_or(*cap), *cap) : declared.value_or(int64_t{3600});
  return start + needed > *nodes[node].closes_at;
}

bool Scene::is_overdue(const std::vector<int>& some) const {
  return std::ranges::any_of(some, [&](int pod) {
    const std::optional<int64_t> most = inherited(jobs[pods[pod].job].queue, &Queue::max_runtime);
    return most && now - pods[pod].started >= *most;
  });
}

bool Scene::is_admitted(int job) const {
  const Queue& queue = queues[jobs[job].queue];
  if (queue.has_namespace) return jobs[job].ns == queue.name;
  return std::ranges::none_of(queues, [&](const Queue& other) {
    return other.has_namespace && other.name == jobs[job].ns;
  });
}

std::vector<int> Scene::next_pods(int job) const {
  std::vector<int> waiting = pods_of(job, Stage::kWaiting);
  if (waiting.empty()) return {};
  const auto started =
      std::ranges::count_if(pods, [&](const Pod& pod) { return pod.job == job && pod.counts(); });
  const int64_t needed = std::max<int64_t>(jobs[job].minimum - started, 1);
  if (std::ssize(waiting) < needed || !is_admitted(job)) return {};
  waiting.resize(needed);
  return waiting;
}

bool Scene::spends_budget(int pod) const {
  const Pod& victim = pods[pod];
  if (victim.budgets.empty() || victim.health == PodHealth::kPending) return false;
  return victim.health == PodHealth::kReady || !budgets[victim.budgets[0]].lets_unready_go;
}

std::string Scene::names_of(const std::vector<int>& some) const {
  std::string text;
  for (const int pod : some) text += (text.empty() ? "" : " ") + pods[pod].name;
  return '[' + text + ']';
}

std::string Scene::describe() const {
  std::string text = min_runtime > 0 ? fmt::format("minRuntimeSeconds {}\n", min_runtime) : "";
  for (const Node& node : nodes) {
    text += fmt::format(
        "node {}: {}, rack {}, pool {}{}{}{}\n", node.name, words_for(node.size), node.rack,
        node.pool, flag(node.model.has_value(), kMeasureNames[node.model.value_or(kGpus)]),
        flag(node.has_claims, "claims"),
        flag(node.is_cordoned, "cordoned") +
            (node.closes_at ? " closes at " + std::to_string(*node.closes_at) : ""));
  }
  for (const Queue& queue : queues) {
    if (queue.parent >= 0 && !queue.is_direct) text += words_for(queue, *this) + '\n';
  }
  for (size_t i = 0; i < budgets.size(); ++i) {
    text += fmt::format("budget {}: allows {}{}\n", i, budgets[i].allowed,
                        flag(budgets[i].lets_unready_go, "lets unready pods go"));
  }
  for (int job = 0; job < std::ssize(jobs); ++job) {
    text += words_for(jobs[job], *this) + '\n';
    for (const int pod : pods_of(job)) text += "    " + words_for(pods[pod], *this) + '\n';
  }
  return text;
}

}  // namespace platoon::test
