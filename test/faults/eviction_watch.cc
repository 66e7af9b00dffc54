#include "faults/eviction_watch.h"

#include <algorithm>

namespace platoon::test {
namespace {

constexpr int64_t kPassedOverSeconds = 100;
// The brute force doubles with each.
constexpr int kMostPodsToWeigh = 12;

// Only the message names the taker. This is its name with the slash before it.
std::string taker_of(const EvictionWrite& write) {
  const size_t first = write.message.find("/j");
  if (first == std::string::npos) return "";
  return write.message.substr(first,
                              write.message.find_first_not_of("0123456789", first + 2) - first);
}

}  // namespace

// A new plan's victims are all tried as a dry run at once.
std::vector<Eviction> evictions_in(const Coordinator::Step& step) {
  std::vector<Eviction> evictions;
  for (const Write& write : step.urgent) {
    const auto* one = std::get_if<EvictionWrite>(&write);
    if (one == nullptr || !one->is_dry_run || one->failures > 0) continue;
    if (evictions.empty() || evictions.back().id != one->plan)
      evictions.push_back({.cause = one->cause, .beneficiary = taker_of(*one), .id = one->plan});
    evictions.back().victims.push_back(one->victim);
  }
  return evictions;
}

std::string EvictionWatch::judge(const Coordinator::Step& step, const View& view,
                                 const std::vector<Ruling>& rulings, Verdicts& verdicts) {
  for (const Ruling& ruling : rulings) {
    const Scene& scene = ruling.view.scene;
    if (!ruling.objection.empty()) {
      return ruling.objection + '\n' + ruling.describe() + '\n' + scene.describe() +
             Shares(scene).describe();
    }
    ++verdicts[std::string(ruling.choice.victims.empty() ? "starts" : "evictions") +
               (ruling.is_in_full ? " in full" : " on protections")];
    // A job may take the room that one of a lower priority in its queue has cleared.
    std::erase_if(evicted_, [&](const auto& entry) {
      const Scene::Job& job = scene.jobs[ruling.job];
      const Scene::Job& taker = scene.jobs[entry.first];
      return entry.first == ruling.job ? ruling.choice.victims.empty()
                                       : job.queue == taker.queue && job.priority > taker.priority;
    });
    if (!ruling.choice.victims.empty() && ruling.is_in_full) weigh_harm(ruling, verdicts);
  }
  for (const Write& write : step.urgent) {
    const auto* one = std::get_if<EvictionWrite>(&write);
    if (one == nullptr || one->is_dry_run || !has_taker(one->cause)) continue;
    if (std::string wrong = judge_write(*one, view.scene, verdicts); !wrong.empty())
      return wrong + view.scene.describe();
  }
  return "";
}

// Law 4, where the judge and the engine have the same candidates.
void EvictionWatch::weigh_harm(const Ruling& ruling, Verdicts& verdicts) const {
  const Scene& scene = ruling.view.scene;
  if (scene.jobs[ruling.job].reserved_since ||
      (failed_at_ && scene.now <= *failed_at_ + kPassedOverSeconds) ||
      std::ranges::count_if(scene.pods, &Scene::Pod::counts) > kMostPodsToWeigh)
    return;
  const bool is_least = !Judge(scene, ruling.pods).better_than(ruling.choice.harm);
  ++verdicts[is_least ? "evictions of the least harm" : "evictions of more harm"];
}

// Law 1. A gang that has lost a member for good loses the others too.
std::string EvictionWatch::judge_write(const EvictionWrite& write, const Scene& scene,
                                       Verdicts& verdicts) {
  const PodRef& victim = write.victim.pod;
  if (!sent_.emplace(write.plan, victim.uid).second ||
      broken_gangs_.contains({write.plan, victim.group}))
    return "";
  if (write.victim.ends_gang) broken_gangs_.emplace(write.plan, victim.group);
  const auto pod = cluster_.pods().find(victim.uid);
  if (pod == cluster_.pods().end() || pod->second.terminating ||
      pod->second.phase != PodPhase::kActive)
    return "";
  ++verdicts["eviction writes"];
  const int taker = index_of(scene.jobs, taker_of(write).substr(1));
  const std::string eviction = "the eviction of " + victim.name + " for " + scene.jobs[taker].name;
  if (scene.pods_of(taker, Scene::Stage::kPromised).empty())
    return "law 1: " + eviction + " is not withdrawn\n";
  if (is_calm_ && !evicted_[taker].insert(victim.name).second)
    return "law 1: " + eviction + " is repeated without a start\n";
  return "";
}

}  // namespace platoon::test
