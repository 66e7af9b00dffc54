// Which of the groups that have failed an event could help.

#include <algorithm>

#include "scheduler/queue/backlog.h"

namespace platoon {
namespace {

int64_t room_if_empty(const ShapeEvaluator& evaluator, const NodeState& node) {
  int64_t room = kMaxRoom;
  for (const Request& need : evaluator.needs()) {
    // Devices may belong to no node.
    if (!need.is_for_claimed_gpus()) room = std::min(room, node.allocatable(need.id) / need.amount);
  }
  return room;
}

}  // namespace

void Backlog::News::add(const News& more) {
  relieved_nodes.insert(more.relieved_nodes.begin(), more.relieved_nodes.end());
  changed_nodes.insert(more.changed_nodes.begin(), more.changed_nodes.end());
  relabelled_nodes.insert(more.relabelled_nodes.begin(), more.relabelled_nodes.end());
  for (const auto flag : {&News::layout, &News::objects, &News::checkpoints, &News::budgets,
                          &News::holds, &News::shares})
    this->*flag = this->*flag || more.*flag;
}

bool Backlog::has_room(EquivalenceClass& waiting, const NodeSet& nodes, bool with_victims) {
  if (nodes.empty()) return false;
  WakeOn& wake = waiting.last_failure.wake;
  std::vector<WakeOn::PodFilter> filters;
  for (const auto& make : wake.room_without) {
    if (WakeOn::PodFilter filter = make(waiting.first())) filters.push_back(std::move(filter));
  }
  const auto is_gone = [&](const TrackedPod& pod) {
    return (with_victims || pod.terminating) &&
           std::ranges::any_of(filters, [&](const auto& filter) { return filter(pod); });
  };
  const auto is_allowed = [&](const TrackedPod& pod) {
    return is_gone(pod) && (pod.terminating || pod.is_placeholder || budgets_.lets_go(pod));
  };
  bool needs_budget = false;
  const auto fits_on = [&](const ShapeEvaluator& evaluator, NodeId id) {
    if (!cluster_.exists(id)) return false;
    const NodeState& node = cluster_.state(id);
    if (filters.empty()) return evaluator.room(node) > 0;
    if (!has_resources_without(evaluator, node, is_gone) || !evaluator.admitted().admits(node))
      return false;
    const bool is_free_to_go =
        budgets_.empty() || has_resources_without(evaluator, node, is_allowed);
    needs_budget = needs_budget || !is_free_to_go;
    return is_free_to_go;
  };
  int64_t room = 0;
  for (const auto& evaluator : waiting.need->evaluators) {
    const auto add = [&](NodeId id) {
      if (fits_on(*evaluator, id)) room += room_if_empty(*evaluator, cluster_.state(id));
    };
    if (evaluator->admitted().is_pinned()) {
      for (const NodeId id : evaluator->admitted().nodes()) {
        if (nodes.contains(id)) add(id);
      }
    } else {
      for (auto id = nodes.begin(); id != nodes.end() && room <= wake.short_by; ++id) add(*id);
    }
    if (room > wake.short_by) break;
  }
  const bool is_enough = room > 0 && room >= wake.short_by;
  // A gang that is only counting may have passed over pods that a budget keeps.
  wake.budgets = wake.budgets || needs_budget || (room > 0 && !is_enough);
  if (with_victims) wake.short_by -= std::min(room, wake.short_by);
  return is_enough;
}

bool Backlog::could_help(EquivalenceClass& waiting, const News& news) {
  const WakeOn& wake = waiting.last_failure.wake;
  if (wake.layout && news.layout) return true;
  if (wake.is_hopeless) {
    return std::any_of(news.changed_nodes.begin(), news.changed_nodes.end(), [&](NodeId id) {
      return std::ranges::any_of(waiting.need->evaluators, [&](const auto& evaluator) {
        return room_if_empty(*evaluator, cluster_.state(id)) > 0 &&
               evaluator->admitted().admits(cluster_.state(id));
      });
    });
  }
  if (!news.relieved_nodes.empty() && wake.departures && wake.departures(waiting.first()))
    return true;
  return (wake.checkpoints && news.checkpoints) || (wake.budgets && news.budgets) ||
         (wake.holds && news.holds) || (wake.searches && news.searches) ||
         (wake.any_departure && !news.relieved_nodes.empty()) ||
         has_room(waiting, news.relieved_nodes, true) ||
         (!waiting.need->constraints.empty() && has_room(waiting, news.relabelled_nodes, true));
}

void Backlog::wake_constrained(const News& news) {
  const bool has_losses =
      !news.relieved_nodes.empty() || !news.relabelled_nodes.empty() || news.layout;
  if (!news.has_changes && !has_losses && !news.objects) return;
  cluster_.work().add(std::ssize(constrained_));
  for (EquivalenceClass* waiting : constrained_) {
    if (news.objects) {
      // Each group's constraint may now be another.
      for (Group* group : waiting->groups) push(*group);
      continue;
    }
    const uint64_t repellers =
        std::exchange(waiting->repellers, waiting->sum_of(&Constraint::repellers));
    if (!waiting->last_failure.wake.is_hopeless &&
        (waiting->fingerprint != waiting->sum_of(&Constraint::fingerprint) ||
         (has_losses && repellers != waiting->repellers)))
      push(waiting->first());
  }
}

void Backlog::wake(const News& news, bool is_within_cycle) {
  wake_constrained(news);
  if (news.relieved_nodes.empty() && news.relabelled_nodes.empty() && !news.layout &&
      !news.checkpoints && !news.budgets && !news.holds && !news.searches)
    return;
  cluster_.work().add(5 * std::ssize(classes_));
  for (auto& [need, waiting] : classes_) {
    if (need.is_behind || waiting.first().is<Queued>() || !could_help(waiting, news)) continue;
    if (is_within_cycle && !news.searches && !has_room(waiting, news.relieved_nodes, false)) {
      has_deferred_ = waiting.is_deferred = true;
    } else {
      push(waiting.first());
    }
  }
}

bool Backlog::could_have_helped(Group& group, const News& missed) {
  EquivalenceClass& waiting = *group.equivalence_class;
  const auto& could_gain = waiting.last_failure.wake.shares;
  return missed.objects || !missed.relabelled_nodes.empty() || could_help(waiting, missed) ||
         (missed.shares && could_gain && could_gain(group));
}

void Backlog::wake_deferred() {
  if (!has_deferred_) return;
  has_deferred_ = false;
  for (auto& [need, waiting] : classes_) {
    if (std::exchange(waiting.is_deferred, false)) push(waiting.first());
  }
}

void Backlog::wake_for_shares() {
  cluster_.work().add(5 * std::ssize(classes_));
  for (const auto& [need, waiting] : classes_) {
    const auto& could_gain = waiting.last_failure.wake.shares;
    if (could_gain && could_gain(waiting.first())) push(waiting.first());
  }
}

// Its groups may have lost pods since their last review, so this reads only the classes.
std::vector<int> Backlog::answers_on(const NodeState& node) const {
  std::vector<int> answers;
  for (const auto& [need, waiting] : classes_) {
    for (const auto& evaluator : need.evaluators) {
      const bool is_admitted =
          room_if_empty(*evaluator, node) > 0 && evaluator->admitted().admits(node);
      answers.push_back(is_admitted ? evaluator->room(node) : -1);
    }
  }
  return answers;
}

void Backlog::wake_for_labels(const NodeState& node, std::span<const int> answers_before,
                              std::span<const std::string> keys, bool moves_in_network) {
  const std::vector<int> answers = answers_on(node);
  size_t next = 0;
  for (const auto& [need, waiting] : classes_) {
    // The loss of a node may settle which models or cliques could ever hold a gang.
    const bool minds_losses = waiting.last_failure.wake.layout;
    bool is_concerned = minds_losses;
    bool has_changed = false;
    for (const size_t end = next + need.evaluators.size(); next < end; ++next) {
      has_changed = has_changed || answers[next] > answers_before[next] ||
                    (minds_losses && answers[next] != answers_before[next]);
      is_concerned = is_concerned || answers[next] >= 0;
    }
    const bool has_moved =
        !waiting.topology_keys.empty() &&
        (moves_in_network || std::ranges::find_first_of(keys, waiting.topology_keys) != keys.end());
    if (has_changed || (has_moved && is_concerned)) push(waiting.first());
  }
}

}  // namespace platoon
