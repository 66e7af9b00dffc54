#include "plugins/gang/ranks.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "model/integer.h"

namespace platoon {
namespace {

constexpr int64_t kUnranked = -1;

// Which Job of a JobSet, replica of a LeaderWorkerSet, or multi-host replica of Ray.
constexpr std::array<std::string_view, 4> kReplicaLabels = {
    "jobset.sigs.k8s.io/job-global-index", "jobset.sigs.k8s.io/job-index",
    "leaderworkerset.sigs.k8s.io/group-index", "ray.io/worker-group-replica-index"};

constexpr std::array<std::string_view, 9> kIndexLabels = {
    "kueue.x-k8s.io/pod-group-pod-index",
    "gang.scheduling.koordinator.sh/network-topology-index",
    "leaderworkerset.sigs.k8s.io/worker-index",
    "training.kubeflow.org/replica-index",
    "batch.kubernetes.io/job-completion-index",
    "ray.io/replica-host-index",
    "volcano.sh/task-index",
    "apps.kubernetes.io/pod-index",
    "spark-exec-id"};

constexpr std::array<std::string_view, 6> kRoleLabels = {"training.kubeflow.org/replica-type",
                                                         "training.kubeflow.org/job-role",
                                                         "ray.io/group",
                                                         "volcano.sh/task-spec",
                                                         "spark-role",
                                                         "kueue.x-k8s.io/podset"};

std::optional<std::string_view> first_of(const Pod& pod, std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto value = pod.labels.find(key)) return value;
    if (const auto value = pod.annotations.find(key)) return value;
  }
  return std::nullopt;
}

int64_t number_in(const Pod& pod, std::span<const std::string_view> keys) {
  const int64_t number = parse_integer(first_of(pod, keys).value_or("")).value_or(kUnranked);
  return number < 0 || number > std::numeric_limits<int>::max() ? kUnranked : number;
}

// Kueue's annotation may name the label that has the index.
int64_t index_of(const Pod& pod) {
  const auto key = pod.annotations.find("kueue.x-k8s.io/pod-group-pod-index-label");
  const int64_t named = key ? number_in(pod, {&*key, 1}) : kUnranked;
  return named != kUnranked ? named : number_in(pod, kIndexLabels);
}

bool is_leader(const Pod& pod, std::string_view role) {
  return role == "master" || role == "launcher" || role == "chief" || role == "driver" ||
         pod.labels.find("ray.io/node-type") == "head";
}

auto rank_key(const Pod& pod) {
  const std::string_view role = first_of(pod, kRoleLabels).value_or("");
  const std::string_view name = pod.name;
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  return std::tuple(!is_leader(pod, role), role, number_in(pod, kReplicaLabels), index_of(pod),
                    name.substr(0, digits), name.size(), name, std::string_view(pod.uid));
}

}  // namespace

void sort_by_rank(std::vector<const Pod*>& pods) {
  std::vector<std::pair<decltype(rank_key(Pod())), const Pod*>> keyed;
  keyed.reserve(pods.size());
  for (const Pod* pod : pods) keyed.emplace_back(rank_key(*pod), pod);
  std::ranges::sort(
      keyed, {}, [](const auto& entry) -> const auto& { return entry.first; });
  for (size_t i = 0; i < pods.size(); ++i) pods[i] = keyed[i].second;
}

std::vector<RankedPod> number_ranks(std::span<const Pod* const> sorted) {
  std::vector<RankedPod> ranked;
  bool rises = true;
  for (const Pod* pod : sorted) {
    const auto index = static_cast<int>(index_of(*pod));
    rises = rises && index > (ranked.empty() ? kUnranked : ranked.back().rank);
    ranked.push_back({pod, index});
  }
  const auto count = static_cast<int>(ranked.size());
  // Where a leader of another pod set has rank 0, the workers count from 1.
  const bool counts_from_one =
      rises && count > 0 && ranked.front().rank == 1 && ranked.back().rank == count;
  if (!rises || counts_from_one) {
    for (int i = 0; i < count; ++i) ranked[i].rank = i;
  }
  return ranked;
}

}  // namespace platoon
