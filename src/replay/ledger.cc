#include "replay/ledger.h"

#include <algorithm>
#include <tuple>

namespace platoon {

Ledger::Ledger(const Scenario& scenario)
    : scenario_(scenario), members_(scenario.members.size()), tallies_(scenario.jobs.size()) {
  history_.has_faults = scenario.has_faults;
  history_.jobs.reserve(scenario.jobs.size());
  for (const ScenarioJob& job : scenario.jobs)
    history_.jobs.push_back(
        {.queue = job.queue.empty() ? std::string(QueueSpec::kDefault) : job.queue});
  for (const Node& node : scenario.nodes) observe(node, scenario.begin);
}

int Ledger::node_index(const std::string& name) {
  const auto [entry, is_new] = node_indexes_.try_emplace(name, history_.nodes.size());
  if (is_new) history_.nodes.push_back({name});
  return entry->second;
}

void Ledger::observe(const Event& event, Time now) {
  if (const auto* deleted = std::get_if<NodeDeleted>(&event))
    history_.capacity.push_back({now, node_index(deleted->name), 0});
  const auto* node = std::get_if<Node>(&event);
  if (node == nullptr) return;
  const CapacityChange change{now, node_index(node->name),
                              is_down(*node) && scenario_.has_faults
                                  ? 0
                                  : gpus_in(node->allocatable, scenario_.gpu_resources)};
  history_.capacity.push_back(change);
  NodeHistory& known = history_.nodes[change.node];
  known.rack = node->labels.find(scenario_.rack_label).value_or("");
  known.gpus = std::max(known.gpus, change.gpus);
}

// A run is the restart, the work that is kept, and the work since the last checkpoint if that is
// lost.
void Ledger::end_run(int member, Time now, bool is_lost) {
  Standing& own = members_[member];
  const Time works_from = std::min(own.since + own.restart, now);
  const Duration every = scenario_.checkpoint_every;
  const Duration worked = now - works_from;
  const Duration kept = !is_lost                   ? worked
                        : every > Duration::zero() ? worked - worked % every
                                                   : Duration::zero();
  const Spell::Cause cause = tallies_[scenario_.members[member].job].stopped_by;
  for (const auto& [use, from, to] : {std::tuple(Spell::Use::kLost, own.since, works_from),
                                      {Spell::Use::kWorking, works_from, works_from + kept},
                                      {Spell::Use::kLost, works_from + kept, now}}) {
    if (from < to) history_.spells.push_back({member, own.node, use, from, to, cause});
  }
  own.saved += kept;
  own.restart = scenario_.restart_takes;
}

void Ledger::change(int member, State state, Time now, bool is_lost) {
  Standing& own = members_[member];
  if (own.state == State::kWorking) {
    end_run(member, now, is_lost);
  } else if (own.state != State::kAbsent && own.state != State::kGone && own.since < now) {
    history_.spells.push_back(
        {member, own.node, own.state == State::kWaiting ? Spell::Use::kWaiting : Spell::Use::kIdle,
         own.since, now});
  }
  own.state = state;
  own.since = now;
  if (state == State::kWorking) own.worked_on = own.node;
}

void Ledger::arrive(int member, Time now) { change(member, State::kWaiting, now); }

std::vector<int> Ledger::bind(int member, const std::string& node, Time now) {
  const int index = scenario_.members[member].job;
  const ScenarioJob& job = scenario_.jobs[index];
  Tally& tally = tallies_[index];
  change(member, State::kIdle, now);
  members_[member].node = node_index(node);
  ++tally.started;
  if (tally.started < job.minimum && !tally.runs) return {};
  std::vector<int> starters;
  if (tally.runs) {
    starters = {member};
  } else {
    tally.runs = true;
    if (tally.stopped_by == Spell::Cause::kEviction) history_.jobs[index].start = now;
    for (int i = job.first_member; i < job.first_member + job.members; ++i) {
      if (state(i) == State::kIdle) starters.push_back(i);
    }
  }
  for (const int starter : starters) change(starter, State::kWorking, now);
  return starters;
}

void Ledger::evict(int member, Time now, Spell::Cause cause) {
  const int index = scenario_.members[member].job;
  const ScenarioJob& job = scenario_.jobs[index];
  Tally& tally = tallies_[index];
  tally.stopped_by = cause;
  if (cause == Spell::Cause::kMove && state(member) == State::kWorking)
    ++history_.jobs[index].moves;
  change(member, State::kWaiting, now, /*is_lost=*/true);
  --tally.started;
  if (tally.started >= job.minimum || !tally.runs) return;
  tally.runs = false;
  ++history_.jobs[index].restarts;
  for (int i = job.first_member; i < job.first_member + job.members; ++i) {
    if (state(i) == State::kWorking) change(i, State::kIdle, now, /*is_lost=*/true);
  }
}

void Ledger::interrupt(int job, Time now) {
  const ScenarioJob& own = scenario_.jobs[job];
  Tally& tally = tallies_[job];
  if (std::exchange(tally.runs, false)) {
    tally.stopped_by = Spell::Cause::kFault;
    ++history_.jobs[job].restarts;
    ++history_.jobs[job].interruptions;
  }
  for (int i = own.first_member; i < own.first_member + own.members; ++i) {
    if (state(i) != State::kIdle && state(i) != State::kWorking) continue;
    change(i, State::kWaiting, now, /*is_lost=*/true);
    --tally.started;
  }
}

bool Ledger::leave(int member, Time now) {
  const int index = scenario_.members[member].job;
  Tally& tally = tallies_[index];
  if (state(member) == State::kIdle) --tally.started;
  change(member, State::kGone, now);
  if (++tally.gone < scenario_.jobs[index].members) return false;
  if (tally.runs) history_.jobs[index].finish = now;
  return true;
}

History Ledger::close(Time now) && {
  now = std::max(now, scenario_.begin + kShortestHistory);
  for (int member = 0; member < std::ssize(members_); ++member) {
    const int index = scenario_.members[member].job;
    JobOutcome& job = history_.jobs[index];
    if (state(member) == State::kIdle) job.is_half_started = true;
    if (state(member) == State::kWaiting && !tallies_[index].runs) job.is_waiting = true;
    if (members_[member].worked_on >= 0) job.nodes.push_back(members_[member].worked_on);
    change(member, State::kGone, now);
  }
  history_.end = now;
  return std::move(history_);
}

}  // namespace platoon
