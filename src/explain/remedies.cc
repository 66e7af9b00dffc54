// The search for the smallest changes that start a job.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "explain/scene_devices.h"
#include "explain/subject.h"
#include "explain/wording.h"

namespace platoon {
namespace {

// Each try is a run of the engine, so every search is bounded.
constexpr size_t kMostNodeModels = 4;
constexpr size_t kMostNewNodes = 4096;
constexpr size_t kMostSingleJobs = 6;
constexpr size_t kMostPruned = 24;
// With more pods a try takes seconds, and a number that is a quarter too high will do.
constexpr size_t kManyPods = 5'000;
constexpr int kMostBlockers = 6;

using Steps = std::vector<Change>;

// The least number from 1 to `most` that is enough, or 0. It tries whatever it returns.
size_t least_enough(const Scene& scene, size_t most, const std::function<bool(size_t)>& is_enough) {
  if (most == 0 || !is_enough(most)) return 0;
  size_t low = 0;
  const bool is_rough = scene.snapshot.pods.size() > kManyPods;
  while (low + 1 + (is_rough ? low / 4 : 0) < most) {
    const auto between = static_cast<size_t>(std::sqrt((low + 1) * (most - 1)));
    const size_t guess = is_rough ? between : std::min(2 * low + 1, (low + most) / 2);
    (is_enough(guess) ? most : low) = guess;
  }
  return most;
}

bool could_host(const Node& node, const Pod& pod) {
  const Demand& demand = pod.demand;
  return !node.unschedulable && first_untolerated(demand.tolerations, node.taints) == nullptr &&
         node.labels.contains_all(demand.node_selector) &&
         (!demand.required_node_affinity ||
          demand.required_node_affinity->matches(node.name, node.labels)) &&
         std::ranges::all_of(demand.requests, [&](const Resource& request) {
           return amount_of(node.allocatable, request.name) >= request.amount;
         });
}

// The node selectors of the queue and of those above it.
std::vector<NodeSelector> pools_of(const Scene& scene, std::string queue) {
  std::map<std::string, QueueSpec> specs;
  for (const QueueSpec& spec : scene.policy.queues) specs.try_emplace(spec.name, spec);
  for (const ObjectChange& change : scene.snapshot.objects) {
    if (const auto spec = change.as<QueueSpec>()) specs.try_emplace(spec->name, *spec);
  }
  std::vector<NodeSelector> pools;
  while (const auto entry = specs.extract(queue)) {
    if (const auto& nodes = entry.mapped().nodes) pools.push_back(*nodes);
    queue = entry.mapped().parent;
  }
  return pools;
}

// One node of each size that could take the largest pod. Copies share its labels, so under a
// required topology it is from the domain with the most free GPUs.
std::vector<const Node*> node_models(const Subject& subject, const Scene& scene, const Wait& wait) {
  const std::vector<const Pod*> pods = subject.pods(scene);
  const Pod& largest = **std::ranges::max_element(pods, {}, [&](const Pod* pod) {
    return std::pair(subject.gpus_in(pod->demand.requests), amount_of(pod->demand.requests, kCpu));
  });
  const auto domain_of = [&](const Node& node) {
    std::string domain;
    for (const Cause& one : wait.diagnosis->causes) {
      const auto* rule = std::get_if<cause::TopologyRule>(&one);
      const auto value = rule == nullptr ? std::nullopt : node.labels.find(rule->key);
      if (value) domain += fmt::format("{} ", *value);
    }
    return domain;
  };
  std::map<std::string_view, int64_t> used;
  for (const Pod& pod : scene.snapshot.pods) {
    if (pod.phase == PodPhase::kActive) used[pod.node_name] += subject.gpus_in(pod.demand.requests);
  }
  std::map<std::string, int64_t> free;
  std::vector<std::pair<const Node*, std::string>> hosts;
  const std::vector<NodeSelector> pools = pools_of(scene, wait.pod.queue);
  for (const Node& node : scene.snapshot.nodes) {
    const auto has_it = [&](const NodeSelector& pool) {
      return pool.matches(node.name, node.labels);
    };
    if (!could_host(node, largest) || !std::ranges::all_of(pools, has_it)) continue;
    free[hosts.emplace_back(&node, domain_of(node)).second] +=
        subject.gpus_in(node.allocatable) - used[node.name];
  }
  std::ranges::sort(hosts, {}, [&](const auto& host) {
    return std::tuple(host.second.empty(), -free[host.second],
                      -subject.gpus_in(host.first->allocatable),
                      std::string_view(host.first->name));
  });
  std::vector<const Node*> models;
  std::set<std::tuple<int64_t, int64_t, const GpuLinks*>> sizes;
  for (const auto& [node, domain] : hosts) {
    if (models.size() < kMostNodeModels &&
        sizes
            .emplace(subject.gpus_in(node->allocatable), amount_of(node->allocatable, kCpu),
                     node->gpus.links.get())
            .second)
      models.push_back(node);
  }
  return models;
}

void copy_numa_report(Snapshot& snapshot, const std::string& node,
                      const std::vector<std::string>& suffixes) {
  const auto found = std::ranges::find_if(snapshot.objects, [&](const ObjectChange& change) {
    return change.is<NumaTopology>() && change.object && change.key == node;
  });
  if (found == snapshot.objects.end()) return;
  NumaTopology report = *found->as<NumaTopology>();
  for (NumaZone& zone : report.zones) zone.available = zone.allocatable;
  for (const std::string& suffix : suffixes)
    snapshot.objects.push_back(ObjectChange::of(node + suffix, report));
}

Change more_nodes(const Node& model, size_t count) {
  return {"AddNodes",
          fmt::format("add {} like {}", number_of(static_cast<int64_t>(count), "more node"),
                      model.name),
          [model, count](Scene& scene) {
            std::vector<Pod> daemons;
            std::ranges::copy_if(scene.snapshot.pods, std::back_inserter(daemons),
                                 [&](const Pod& pod) {
                                   return pod.node_name == model.name && pod.belongs_to_node();
                                 });
            std::vector<std::string> suffixes(count);
            for (size_t i = 0; i < count; ++i) suffixes[i] = fmt::format("+{}", i);
            copy_slices(scene.snapshot, model.name, suffixes);
            copy_numa_report(scene.snapshot, model.name, suffixes);
            for (const std::string& suffix : suffixes) {
              Node& node = scene.snapshot.nodes.emplace_back(model);
              node.name += suffix;
              node.labels = node.labels.with(kHostname, node.name);
              node.gpus.unhealthy = 0;
              node.conditions = {};
              node.windows = {};
              if (node.gpus.in_use) node.gpus.in_use->clear();
              for (const Pod& daemon : daemons) {
                Pod& pod = scene.snapshot.pods.emplace_back(daemon);
                pod.name += suffix;
                pod.uid += suffix;
                pod.node_name = node.name;
              }
            }
          }};
}

std::optional<Change> fewest_nodes(const Subject& subject, const Scene& scene, const Wait& wait) {
  // Jobs that are ahead take new nodes first.
  size_t most =
      std::min<size_t>(std::ranges::count_if(scene.snapshot.pods, is_pending), kMostNewNodes);
  std::optional<Change> best;
  for (const Node* model : node_models(subject, scene, wait)) {
    const size_t count = least_enough(
        scene, most, [&](size_t n) { return subject.starts(scene, more_nodes(*model, n)); });
    if (count == 0) continue;
    best = more_nodes(*model, count);
    most = count - 1;
  }
  return best;
}

Change jobs_end(const Subject& subject, const std::vector<std::string>& jobs) {
  return {"Wait",
          fmt::format("wait: it starts when {} end{}", list_of(jobs), jobs.size() == 1 ? "s" : ""),
          [&subject, gone = std::set(jobs.begin(), jobs.end())](Scene& scene) {
            std::set<std::string, std::less<>> pods;
            std::set<std::string> uids;
            for (const Pod& pod : scene.snapshot.pods) {
              if (!gone.contains(subject.job_of(pod))) continue;
              pods.insert(pod.key());
              uids.insert(pod.uid);
            }
            std::erase_if(scene.snapshot.pods,
                          [&](const Pod& pod) { return uids.contains(pod.uid); });
            free_claims(scene.snapshot, uids);
            for (Node& node : scene.snapshot.nodes) {
              if (node.gpus.in_use)
                std::erase_if(*node.gpus.in_use,
                              [&](const auto& entry) { return pods.contains(entry.first); });
            }
          }};
}

// The jobs that have room or are ahead: first those that end soonest, then the largest.
std::vector<std::string> jobs_in_the_way(const Subject& subject, const Scene& scene,
                                         const Simulation& run) {
  std::set<std::string> placed;
  for (const Placement& placement : run.placements) placed.insert(placement.bind.pod.uid);
  std::map<std::string, std::pair<Time, int64_t>> ranks;
  for (const Pod& pod : scene.snapshot.pods) {
    if (pod.phase != PodPhase::kActive || pod.belongs_to_node() ||
        (pod.node_name.empty() && !placed.contains(pod.uid)))
      continue;
    auto& [end, negated_gpus] = ranks[subject.job_of(pod)];
    const Time start =
        pod.node_name.empty() ? scene.snapshot.now : std::max(pod.started, pod.created);
    end = std::max(end, pod.runtime ? start + *pod.runtime : Time::max());
    negated_gpus -= subject.gpus_in(pod.demand.requests);
  }
  ranks.erase(subject.name());
  std::vector<std::string> jobs;
  jobs.reserve(ranks.size());
  for (const auto& [job, rank] : ranks) jobs.push_back(job);
  std::ranges::stable_sort(jobs, {}, [&](const std::string& job) {
    return std::pair(ranks[job].second == 0, ranks[job]);
  });
  std::vector<std::string> ahead;
  for (const Wait& wait : run.pending) {
    if (subject.has(wait.pod.uid)) break;
    if (ranks.try_emplace(job_of(wait.pod)).second && job_of(wait.pod) != subject.name())
      ahead.push_back(job_of(wait.pod));
  }
  const auto without_gpus =
      std::ranges::find_if(jobs, [&](const std::string& job) { return ranks[job].second == 0; });
  jobs.insert(without_gpus, ahead.begin(), ahead.end());
  return jobs;
}

std::optional<Change> fewest_ends(const Subject& subject, const Scene& scene,
                                  const Simulation& run) {
  std::vector<std::string> jobs = jobs_in_the_way(subject, scene, run);
  const auto suffice = [&](const std::vector<std::string>& some) {
    return subject.starts(scene, jobs_end(subject, some));
  };
  const size_t count = least_enough(scene, jobs.size(), [&](size_t n) {
    return suffice({jobs.begin(), jobs.begin() + static_cast<ptrdiff_t>(n)});
  });
  if (count == 0) return std::nullopt;
  if (scene.snapshot.pods.size() > kManyPods && count > kMostSingleJobs) {
    jobs.resize(count);
    return jobs_end(subject, jobs);
  }
  // One job is easier to wait for than several, unless those are known to end sooner.
  const bool has_known_end = std::ranges::any_of(scene.snapshot.pods, [&](const Pod& pod) {
    return pod.runtime && subject.job_of(pod) == jobs[count - 1];
  });
  const size_t singles = std::min(has_known_end ? count : jobs.size(), kMostSingleJobs);
  for (size_t i = 1; count > 1 && i < singles; ++i) {
    if (suffice({jobs[i]})) return jobs_end(subject, {jobs[i]});
  }
  jobs.resize(count);
  // Drops those that make no difference, in ever smaller batches.
  size_t tries = 0;
  for (size_t batch = count / 2; batch > 0; batch /= 2) {
    for (size_t at = 0; at + batch < jobs.size() && tries < 2 * kMostPruned; ++tries) {
      std::vector<std::string> fewer = jobs;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(at),
                  fewer.begin() + static_cast<ptrdiff_t>(at + batch));
      if (suffice(fewer)) {
        jobs = std::move(fewer);
      } else {
        at += batch;
      }
    }
  }
  return jobs_end(subject, jobs);
}

Scene scene_after(Scene scene, const Steps& steps) {
  for (const Change& step : steps) step.apply(scene);
  return scene;
}

// For a job that no single change starts: the fewest relaxations, with new nodes if need be.
Steps combined_remedy(const Subject& subject, const Scene& scene, const Wait& wait, Steps steps) {
  std::erase_if(steps, [](const Change& step) { return step.kind == "LowerMinimum"; });
  if (steps.empty()) return {};
  const Scene relaxed = scene_after(scene, steps);
  if (subject.wait_in(subject.run(relaxed))) {
    const std::optional<Change> nodes = fewest_nodes(subject, relaxed, wait);
    if (!nodes) return {};
    steps.push_back(*nodes);
  }
  for (size_t i = steps.size(); i-- > 0;) {
    Steps fewer = steps;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
    if (!subject.wait_in(subject.run(scene_after(scene, fewer)))) steps = std::move(fewer);
  }
  return steps;
}

std::vector<Steps> remedies_for_room(const Subject& subject, const Scene& scene,
                                     const Simulation& run, const Wait& wait) {
  std::vector<Steps> found;
  const Steps candidates = relaxations(subject, scene, wait);
  for (const Change& change : candidates) {
    if (subject.starts(scene, change)) found.push_back({change});
  }
  for (const std::optional<Change>& change :
       {fewest_ends(subject, scene, run), fewest_moves(subject, scene),
        fewest_nodes(subject, scene, wait)}) {
    if (change) found.push_back({*change});
  }
  // A smaller gang is another job, so that comes last.
  std::stable_partition(found.begin(), found.end(),
                        [](const Steps& steps) { return steps[0].kind != "LowerMinimum"; });
  if (!found.empty()) return found;
  if (Steps steps = combined_remedy(subject, scene, wait, candidates); !steps.empty())
    found.push_back(std::move(steps));
  return found;
}

Suggestion suggestion_of(const Steps& first, const Steps& then = {}) {
  Suggestion suggestion;
  for (const Steps* steps : {&first, &then}) {
    for (const Change& step : *steps) {
      suggestion.kinds.push_back(step.kind);
      suggestion.text += (suggestion.text.empty() ? "" : ", and ") + step.text;
    }
  }
  return suggestion;
}

}  // namespace

std::vector<Suggestion> find_remedies(const Subject& subject, const Scene& scene,
                                      const Simulation& run) {
  std::vector<Suggestion> suggestions;
  Steps first;
  Scene changed = scene;
  Simulation latest = run;
  std::optional<Wait> wait = subject.wait_in(latest);
  for (int round = 0; wait && round < kMostBlockers; ++round) {
    const std::optional<Change> step = unblock(subject, changed, *wait);
    if (!step) break;
    // The limit also has room again once other jobs of the queue end.
    if (step->kind == "RaiseLimit" && round == 0) {
      if (const std::optional<Change> ends = fewest_ends(subject, scene, run))
        suggestions.push_back(suggestion_of({*ends}));
    }
    // Jobs that are ahead may have taken an earlier raise.
    std::erase_if(first, [&](const Change& earlier) {
      return !step->setting.empty() && earlier.setting == step->setting;
    });
    first.push_back(*step);
    step->apply(changed);
    latest = subject.run(changed);
    wait = subject.wait_in(latest);
  }
  if (!wait) {
    suggestions.insert(suggestions.begin(), suggestion_of(first));
    return suggestions;
  }
  for (const Steps& steps : remedies_for_room(subject, changed, latest, *wait))
    suggestions.push_back(suggestion_of(first, steps));
  return suggestions;
}

}  // namespace platoon
