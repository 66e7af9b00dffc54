#include "sharing/shares.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace platoon::test {
namespace {

using Stage = Scene::Stage;

// Shares are fractions, and the engine may round them to thousandths.
constexpr double kRounding = 0.01;

int64_t sum_of_parts(const Amounts& amounts) {
  return amounts[kA100] + amounts[kH100] + amounts[kSlices];
}

// Whether the pods of each size would, by themselves.
bool fit_empty_nodes(const Scene& scene, const std::vector<int>& pods) {
  return std::ranges::all_of(pods, [&](int pod) {
    const Size& size = scene.pods[pod].size;
    const Scene::Job& job = scene.jobs[scene.pods[pod].job];
    const auto count =
        std::ranges::count_if(pods, [&](int other) { return scene.pods[other].size == size; });
    std::map<int, int> room;
    for (int index = 0; index < std::ssize(scene.nodes); ++index) {
      const Scene::Node& node = scene.nodes[index];
      if (node.is_cordoned || !scene.may_use(scene.pods[pod].job, index) ||
          (size.gpus > 0 && job.uses_claims != node.has_claims))
        continue;
      int most = static_cast<int>(count);
      for (const auto part : {&Size::gpus, &Size::slices, &Size::cpus}) {
        if (size.*part > 0) most = std::min(most, node.size.*part / size.*part);
      }
      room[job.needs_rack ? node.rack : 0] += most;
    }
    return std::ranges::any_of(room, [&](const auto& rack) { return rack.second >= count; });
  });
}

}  // namespace

void charge(Usage& usage, const Scene& scene, int pod, int node, int sign) {
  const Amounts amounts = scene.amounts_of(pod, node);
  for (int at = scene.jobs[scene.pods[pod].job].queue; at >= 0; at = scene.queues[at].parent) {
    std::ranges::transform(usage[at], amounts, usage[at].begin(),
                           [&](int64_t sum, int64_t amount) { return sum + sign * amount; });
  }
}

Shares::Shares(const Scene& scene)
    : scene_(scene),
      usage_(scene.queues.size()),
      guarantees_(usage_),
      demand_(usage_),
      unevictable_(usage_),
      fair_shares_(scene.queues.size()) {
  for (const Scene::Node& node : scene.nodes) {
    if (node.is_cordoned) continue;
    capacity_[kGpus] += node.size.gpus * kUnit + node.size.slices * kSliceMillis;
    capacity_[kSlices] += node.size.slices * kSliceMillis;
    if (node.model) capacity_[*node.model] += node.size.gpus * kUnit;
    capacity_[kCpus] += node.size.cpus * kUnit;
  }
  for (int pod = 0; pod < std::ssize(scene.pods); ++pod) {
    const int node = scene.pods[pod].node;
    if (scene.pods[pod].counts()) charge(usage_, scene, pod, node);
    if (scene.pods[pod].counts() && scene.jobs[scene.pods[pod].job].is_protected)
      charge(unevictable_, scene, pod, node);
    if (node < 0 || !scene.nodes[node].is_cordoned) continue;
    for (int measure = 0; measure < kMeasures; ++measure)
      capacity_[measure] += scene.amounts_of(pod, node)[measure];
  }
  add_up_guarantees();
  add_up_demand();
  for (const Measure measure : {kGpus, kCpus}) {
    fair_shares_[0][measure] = static_cast<double>(capacity_[measure]);
    for (int queue = 0; queue < std::ssize(scene.queues); ++queue) divide(queue, measure);
  }
}

void Shares::add_up_guarantees() {
  Usage of_children(guarantees_.size());
  for (size_t at = guarantees_.size() - 1; at > 0; --at) {
    const Scene::Queue& queue = scene_.queues[at];
    Amounts& own = guarantees_[at];
    for (int measure = 0; measure < kMeasures; ++measure)
      own[measure] = queue.guaranteed[measure].value_or(of_children[at][measure]);
    own[kGpus] = std::max(own[kGpus], sum_of_parts(own));
    for (int measure = 0; measure < kMeasures; ++measure)
      of_children[queue.parent][measure] += own[measure];
  }
  for (size_t at = 1; at < guarantees_.size(); ++at) {
    const int parent = scene_.queues[at].parent;
    for (int measure = 0; measure < kMeasures && scene_.queues[at].is_direct; ++measure) {
      guarantees_[at][measure] =
          std::max<int64_t>(guarantees_[parent][measure] - of_children[parent][measure], 0);
    }
  }
}

bool Shares::is_contested(Measure measure) const {
  double left = static_cast<double>(capacity_[measure]);
  for (int queue = 1; queue < std::ssize(scene_.queues); ++queue) {
    if (scene_.queues[queue].parent == 0) left -= fair_share(queue, measure);
  }
  return left < 1e-3;
}

void Shares::add_up_demand() {
  Usage wanted = usage_;
  for (int job = 0; job < std::ssize(scene_.jobs); ++job) {
    if (scene_.next_pods(job).empty()) continue;

    for (const int pod : scene_.pods_of(job, Stage::kWaiting)) charge(wanted, scene_, pod, -1);
    if (!scene_.jobs[job].uses_claims ||
        std::ranges::any_of(scene_.nodes, &Scene::Node::has_claims))
      continue;
    // Only the devices that a claim matches say that it is for GPUs.
    for (const int pod : scene_.pods_of(job, Stage::kWaiting)) {
      if (scene_.pods[pod].size.slices > 0) continue;
      Usage own(wanted.size());
      charge(own, scene_, pod, -1);
      for (size_t at = 0; at < wanted.size(); ++at) wanted[at][kGpus] -= own[at][kGpus];
    }
  }
  for (size_t at = wanted.size() - 1; at > 0; --at) {
    const Scene::Queue& queue = scene_.queues[at];
    const bool has_children =
        std::ranges::count(scene_.queues, static_cast<int>(at), &Scene::Queue::parent) > 0;
    for (const Measure measure : {kGpus, kCpus}) {
      const int64_t all = has_children ? demand_[at][measure] : wanted[at][measure];
      demand_[at][measure] = std::min(all, queue.limit[measure].value_or(all));
      demand_[queue.parent][measure] += demand_[at][measure];
    }
  }
}

void Shares::divide(int parent, Measure measure) {
  const auto share = [&](int queue) -> double& { return fair_shares_[queue][measure]; };
  const auto unmet = [&](int queue) {
    return static_cast<double>(demand_[queue][measure]) - share(queue);
  };
  std::map<int, std::vector<int>, std::greater<>> by_priority;
  double promised = 0;
  for (int at = 1; at < std::ssize(scene_.queues); ++at) {
    if (scene_.queues[at].parent != parent) continue;
    by_priority[scene_.queues[at].priority].push_back(at);
    share(at) = static_cast<double>(std::min(demand_[at][measure], guarantees_[at][measure]));
    promised += share(at);
  }
  double left = share(parent) - promised;
  for (auto& [priority, queues] : by_priority) {
    if (promised > share(parent)) {
      for (const int queue : queues) share(queue) *= share(parent) / promised;
      continue;
    }
    // What those that want the least leave goes to the others.
    std::ranges::sort(queues, {}, [&](int at) { return unmet(at) / scene_.queues[at].weight; });
    int weights = 0;
    for (const int queue : queues) weights += scene_.queues[queue].weight;
    for (const int queue : queues) {
      const int weight = scene_.queues[queue].weight;
      const double part = std::min(unmet(queue), left * weight / weights);
      share(queue) += part;
      left -= part;
      weights -= weight;
    }
  }
}

int64_t Shares::borrowed(int queue, const Amounts& use, Measure measure) const {
  const Amounts& own = guarantees_[queue];
  int64_t covered = own[measure];
  if (measure == kGpus) {
    for (const Measure part : kParts) covered -= std::max<int64_t>(own[part] - use[part], 0);
  }
  return std::max<int64_t>(use[measure] - covered, 0);
}

bool Shares::is_within_fair_share(int queue, const Amounts& use, Measure measure) const {
  return static_cast<double>(use[measure]) <= fair_share(queue, measure) + kRounding;
}

bool Shares::has_its_fair_share(int queue, const Amounts& use, Measure measure) const {
  return static_cast<double>(use[measure]) >= fair_share(queue, measure) - kRounding;
}

int64_t Shares::surplus(int queue) const {
  const Measure measure = std::max(demand_[queue][kGpus], usage_[queue][kGpus]) > 0 ? kGpus : kCpus;
  const double above = static_cast<double>(usage_[queue][measure]) - fair_share(queue, measure);
  return std::llround(1e6 * above / std::max(static_cast<double>(capacity_[measure]), 1.0));
}

std::vector<int> Shares::entitled_pods(int queue) const {
  // Each entry is a minimum, or one member of a job that has its minimum.
  std::multimap<std::tuple<int, bool, int64_t, std::string>, std::vector<int>> line;
  for (int job = 0; job < std::ssize(scene_.jobs); ++job) {
    const Scene::Job& waiting = scene_.jobs[job];
    const std::vector<int> next =
        waiting.queue == queue ? scene_.next_pods(job) : std::vector<int>();
    if (next.empty() || scene_.measure_of(job) != kGpus || !fit_empty_nodes(scene_, next)) continue;
    const bool runs = std::ssize(scene_.pods_of(job, Stage::kRunning)) >= waiting.minimum;
    int64_t created = scene_.now;
    for (const int pod : scene_.pods_of(job)) created = std::min(created, scene_.pods[pod].created);
    const std::tuple order(-waiting.priority, runs, created, waiting.name);
    if (!runs) line.emplace(order, next);
    for (const int pod : scene_.pods_of(job, Stage::kWaiting)) {
      if (runs) line.emplace(order, std::vector{pod});
    }
  }
  std::vector<int> entitled;
  Usage usage = usage_;
  for (const auto& [order, pods] : line) {
    const int64_t before = usage[queue][kGpus];
    for (const int pod : pods) charge(usage, scene_, pod, -1);
    const int64_t after = usage[queue][kGpus];
    if (after > before &&
        (after <= guarantees_[queue][kGpus] || is_within_fair_share(queue, usage[queue], kGpus))) {
      entitled.insert(entitled.end(), pods.begin(), pods.end());
    } else {
      for (const int pod : pods) charge(usage, scene_, pod, -1, -1);
    }
  }
  return entitled;
}

// What is guaranteed to the queue or those below it, or held there for good.
int64_t Shares::spoken_for(const Usage& held, int queue, Measure measure) const {
  int64_t below = 0;
  for (int child = queue + 1; child < std::ssize(scene_.queues); ++child) {
    if (scene_.queues[child].parent == queue) below += spoken_for(held, child, measure);
  }
  return std::max({below, guarantees_[queue][measure], held[queue][measure]});
}

bool Shares::leaves_guarantees_whole(const std::vector<int>& pods,
                                     const std::vector<int>& nodes) const {
  const int job = scene_.pods[pods[0]].job;
  if (!scene_.jobs[job].is_protected) return true;
  Usage held = unevictable_;
  for (size_t i = 0; i < pods.size(); ++i) charge(held, scene_, pods[i], nodes[i]);
  const auto is_whole = [&](Measure measure) {
    return spoken_for(held, 0, measure) <=
           std::max(spoken_for(unevictable_, 0, measure), capacity_[measure]);
  };
  return is_whole(scene_.measure_of(job)) && std::ranges::all_of(kParts, is_whole);
}

std::string Shares::describe() const {
  std::string text;
  for (int at = 1; at < std::ssize(scene_.queues); ++at) {
    if (demand_[at] == kNothing) continue;
    text += "share of " + scene_.queues[at].name + (scene_.queues[at].is_direct ? " itself" : "");
    for (const Measure measure : {kGpus, kCpus}) {
      text += fmt::format(
          "; {}: uses {}, guaranteed {}, fair {:.2f}", measure == kGpus ? "gpu" : "cpu",
          static_cast<double>(usage_[at][measure]) / kUnit,
          static_cast<double>(guarantees_[at][measure]) / kUnit, fair_share(at, measure) / kUnit);
    }
    text += '\n';
  }
  return text;
}

}  // namespace platoon::test
