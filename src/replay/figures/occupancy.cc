#include "replay/figures/occupancy.h"

#include <algorithm>
#include <map>

#include "scheduler/gpu_usage.h"

namespace platoon {
namespace {

double hours_in(Duration span) {
  return std::chrono::duration<double, std::ratio<3600>>(span).count();
}

// Walks through time, and sums up how the cluster stands.
class OccupancySweep {
 public:
  OccupancySweep(const Scenario& scenario, const History& history, Figures& figures)
      : scenario_(scenario),
        history_(history),
        figures_(figures),
        end_(std::max(scenario.end, scenario.begin + kShortestHistory)),
        now_(scenario.begin),
        nodes_(history.nodes.size()),
        queues_(figures.by_queue.size()) {
    for (size_t i = 0; i < queues_.size(); ++i) {
      const auto share = history.share_gpus.find(figures.by_queue[i].waits.name);
      if (share != history.share_gpus.end()) queues_[i].share = share->second;
    }
  }

  void resize(const CapacityChange& change) {
    advance(change.time);
    count(change.node, -1);
    nodes_[change.node].gpus = change.gpus;
    count(change.node, 1);
  }

  void apply(const Spell& spell, int sign) {
    advance(sign > 0 ? spell.from : spell.to);
    const JobMember& member = scenario_.members[spell.member];
    const int gpus = sign * member.gpus;
    const auto queue = std::ranges::lower_bound(
        figures_.by_queue, history_.jobs[member.job].queue, {},
        [](const QueueFigures& entry) -> const std::string& { return entry.waits.name; });
    QueueLoad& load = queues_[queue - figures_.by_queue.begin()];
    settle(load, *queue);
    load.wanted += gpus;
    if (spell.use == Spell::Use::kWaiting) return count_waiting(member.job, gpus);
    load.used += gpus;
    if (spell.use == Spell::Use::kWorking) working_ += gpus;
    count(spell.node, -1);
    nodes_[spell.node].used += gpus;
    count(spell.node, 1);
  }

  void finish() {
    advance(end_);
    const double hours = hours_in(end_ - scenario_.begin);
    figures_.utilization /= hours;
    figures_.useful_utilization /= hours;
    figures_.fragmentation /= hours;
    for (size_t i = 0; i < queues_.size(); ++i) {
      settle(queues_[i], figures_.by_queue[i]);
      if (const auto share = queues_[i].share)
        figures_.by_queue[i].share_gpu_hours = *share * hours;
    }
  }

 private:
  struct NodeLoad {
    int64_t gpus = 0;
    int64_t used = 0;
  };
  struct QueueLoad {
    int64_t used = 0;
    int64_t wanted = 0;
    std::optional<double> share;
    Time settled_at;
  };

  void count(int node, int sign) {
    const NodeLoad& load = nodes_[node];
    usage_.count_node(GpuAmount::whole(load.gpus), GpuAmount::whole(std::min(load.used, load.gpus)),
                      sign);
  }

  void count_waiting(int job, int gpus) {
    if (scenario_.jobs[job].gpus <= kMostGpusOfSmallJob) return;
    int64_t& wanted = waiting_gpus_[job];
    if (wanted > 0 && --waiting_sizes_[wanted] == 0) waiting_sizes_.erase(wanted);
    wanted += gpus;
    if (wanted > 0) ++waiting_sizes_[wanted];
    if (wanted == 0) waiting_gpus_.erase(job);
  }

  void settle(QueueLoad& load, QueueFigures& queue) const {
    const double hours = hours_in(now_ - std::exchange(load.settled_at, now_));
    queue.gpu_hours += static_cast<double>(load.used) * hours;
    if (!load.share) return;
    queue.owed_gpu_hours = queue.owed_gpu_hours.value_or(0) +
                           std::min(static_cast<double>(load.wanted), *load.share) * hours;
  }

  void advance(Time time) {
    const Time next = std::min(time, end_);
    const double hours = hours_in(next - std::exchange(now_, next));
    figures_.utilization += usage_.utilization() * hours;
    figures_.fragmentation += usage_.fragmentation() * hours;
    for (const auto& [gpus, jobs] : waiting_sizes_) {
      if (usage_.gpus - usage_.allocated >= gpus) figures_.hours_beside_free_gpus += jobs * hours;
    }
    GpuUsage useful = usage_;
    useful.allocated = std::min(GpuAmount::whole(working_), usage_.allocated);
    figures_.useful_utilization += useful.utilization() * hours;
  }

  const Scenario& scenario_;
  const History& history_;
  Figures& figures_;
  const Time end_;
  Time now_;

  std::vector<NodeLoad> nodes_;
  std::vector<QueueLoad> queues_;
  GpuUsage usage_;
  int64_t working_ = 0;
  // Of the large jobs: by job, and how many jobs wait for each number.
  std::map<int, int64_t> waiting_gpus_;
  std::map<int64_t, int> waiting_sizes_;
};

}  // namespace

void measure_occupancy(const Scenario& scenario, const History& history, Figures& figures) {
  struct Edge {
    Time time;
    int sign;
    int spell;
  };
  std::vector<Edge> edges;
  double kept = 0;
  double spent = 0;
  for (int i = 0; i < std::ssize(history.spells); ++i) {
    const Spell& spell = history.spells[i];
    const int gpus = scenario.members[spell.member].gpus;
    if (gpus == 0) continue;
    edges.insert(edges.end(), {{spell.from, 1, i}, {spell.to, -1, i}});
    const double gpu_hours = gpus * hours_in(spell.to - spell.from);
    if (spell.use == Spell::Use::kIdle) figures.gpu_hours_half_started += gpu_hours;
    if (spell.use == Spell::Use::kLost) {
      (spell.cause == Spell::Cause::kFault  ? figures.gpu_hours_failed
       : spell.cause == Spell::Cause::kMove ? figures.gpu_hours_moved
                                            : figures.gpu_hours_preempted) += gpu_hours;
    }
    if (spell.use == Spell::Use::kWorking) kept += gpu_hours;
    if (spell.node >= 0) spent += gpu_hours;
  }
  if (spent > 0) figures.goodput = kept / spent;
  std::ranges::sort(edges, {}, &Edge::time);

  OccupancySweep sweep(scenario, history, figures);
  auto change = history.capacity.begin();
  for (const Edge& edge : edges) {
    for (; change != history.capacity.end() && change->time <= edge.time; ++change)
      sweep.resize(*change);
    sweep.apply(history.spells[edge.spell], edge.sign);
  }
  sweep.finish();
}

}  // namespace platoon
