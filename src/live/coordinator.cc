#include "live/coordinator.h"

#include <spdlog/spdlog.h>

#include "explain/forecast.h"
#include "live/outlook/discretion.h"
#include "live/state/job_log.h"
#include "model/marks/reading.h"
#include "model/text.h"
#include "model/workload.h"

namespace platoon {
namespace {

constexpr int kMostEventsOut = 64;

SchedulerOptions adopting(SchedulerOptions options, bool adopts) {
  options.adopt_all_pods = adopts;
  // A dry run can write neither.
  options.gives_notice = !adopts;
  options.keeps_usage = !adopts;
  if (adopts) options.provisioning.reset();
  return options;
}

std::set<std::string> names_of(const SchedulerOptions& options) {
  std::set<std::string> names;
  for (const Profile& profile : options.profiles) names.insert(profile.scheduler_name);
  return names;
}

// Of a collection's path, such as "/apis/resource.k8s.io/v1/resourceclaims".
std::string api_version_in(const std::string& path) {
  const size_t start = path.find('/', 1) + 1;
  return path.substr(start, path.rfind('/') - start);
}

}  // namespace

Coordinator::Coordinator(SchedulerOptions scheduler, Options options, Metrics& metrics)
    : options_(options),
      policy_(scheduler.policy),
      metrics_(metrics),
      statuses_(names_of(scheduler), options.writes_volcano_status),
      scheduler_(adopting(std::move(scheduler), options.is_dry_run)) {}

void Coordinator::observe(Observation observation) {
  Event& event = observation.event;
  auto* pod = std::get_if<Pod>(&event);
  if (pod != nullptr) extended_claims_.observe(*pod);
  if (!options_.is_dry_run) {
    if (pod != nullptr) conditions_.observe(*pod, observation);
    if (const auto* gone = std::get_if<PodDeleted>(&event)) conditions_.forget(gone->uid);
    if (const auto* change = std::get_if<ObjectChange>(&event)) {
      announcer_.observe(*change);
      if (change->is<FaultHistory>()) faults_ = change->as<FaultHistory>();
      if (change->is<MoveHistory>()) moves_ = change->as<MoveHistory>();
      const auto access = change->key == DeviceClaim::kKind ? change->as<KindAccess>() : nullptr;
      if (access) claims_version_ = api_version_in(access->path);
    }
    statuses_.observe(observation);
  } else if (const auto chosen = pod == nullptr ? std::nullopt : shadow_.observe(*pod)) {
    metrics_.count_shadow(chosen == pod->node_name);
    spdlog::info("{} went to {}; platoon chose {}", printable(pod->key()),
                 printable(pod->node_name), printable(*chosen));
  }
  scheduler_.apply(std::move(observation.event));
}

void Coordinator::set_policy(const Policy& policy) {
  scheduler_.apply(policy_ = policy);
  if (policy.evicts) return;
  for (EvictionFailed& spared : evictor_.cancel()) scheduler_.apply(std::move(spared));
}

Snapshot Coordinator::snapshot(Time now) const {
  Snapshot all = snapshot_of(scheduler_, now);
  if (faults_) all.objects.push_back({FaultHistory::kKind, "", faults_});
  if (moves_) all.objects.push_back({MoveHistory::kKind, "", moves_});
  return all;
}

void Coordinator::pretend(const Plan& plan) {
  for (const OwnerCheck& check : plan.owner_checks)
    scheduler_.apply(ObjectChange::of(check.key, OwnerAbsent{check.pods_until}));
  for (const Bind& bind : plan.binds) shadow_.would_bind(bind);
  for (const Eviction& eviction : plan.evictions) {
    for (const Victim& victim : eviction.victims) {
      spdlog::info("would evict {} from {}: {}", printable(victim.pod.key()),
                   printable(victim.node), printable(eviction.message));
    }
  }
}

void Coordinator::add_urgent(Plan& plan, Step& step, Time now) {
  step.binds = std::move(plan.binds);
  for (const Bind& bind : step.binds) {
    conditions_.suspend(bind.pod.uid);
    statuses_.suspend(bind.pod.uid);
  }
  for (Preparation& write : plan.preparations) {
    if (auto* claim = std::get_if<ClaimWrite>(&write)) claim->api_version = claims_version_;
    if (once_each_.is_due(std::visit([](const auto& one) { return one.key(); }, write), now))
      step.urgent.emplace_back(std::move(write));
  }
  for (OwnerCheck& check : plan.owner_checks) step.urgent.emplace_back(std::move(check));
  for (NoticeWrite& notice : plan.eviction_notices) step.urgent.emplace_back(std::move(notice));
  for (Eviction& eviction : plan.evictions) evictor_.add(std::move(eviction));
  for (const uint64_t withdrawn : plan.withdrawals) {
    for (EvictionFailed& spared : evictor_.withdraw(withdrawn)) {
      scheduler_.apply(std::move(spared));
      step.wake_at = earliest(step.wake_at, now + std::chrono::milliseconds(1));
    }
  }
  for (EvictionWrite& write : evictor_.next(policy_.evictions_per_minute, now))
    step.urgent.emplace_back(std::move(write));
  step.wake_at = earliest(step.wake_at, earliest(once_each_.sweep(now), evictor_.wake_at()));
  urgent_out_ += static_cast<int>(step.binds.size() + step.urgent.size());
}

Coordinator::Step Coordinator::step(Time now) {
  Plan plan = scheduler_.step(now);
  Step step{.wake_at = plan.wake_at,
            .fault_history = plan.fault_history,
            .move_history = plan.move_history,
            .node_demand = plan.node_demand,
            .has_finished_jobs = !plan.finished.empty(),
            .is_unfinished = plan.is_unfinished};
  if (plan.fault_history) faults_ = plan.fault_history;
  if (plan.move_history) moves_ = plan.move_history;
  log(plan);
  metrics_.count_plan(plan);
  if (options_.is_dry_run) {
    pretend(plan);
    return step;
  }
  add_urgent(plan, step, now);
  std::ranges::move(plan.notes, std::back_inserter(notes_));
  if (notes_retry_at_ <= now) notes_retry_at_.reset();
  step.wake_at = earliest(step.wake_at, notes_retry_at_);
  for (const Notice& notice : plan.notices) announcer_.tell(notice, now);
  for (Wait& wait : plan.waits) {
    hide_other_namespaces(wait);
    statuses_.note(wait);
    conditions_.want(std::move(wait));
  }

  // One goes on beside the binds, so that a cluster that is always binding still gets its messages.
  const int most = urgent_out_ > 0 ? 1 : kMostBackgroundWrites;
  for (; background_out_ < most; ++background_out_) {
    std::optional<Write> write = next_background(now);
    if (!write) {
      step.wake_at = earliest(step.wake_at, earliest(conditions_.retry_at(), statuses_.retry_at()));
      break;
    }
    step.background.push_back(*std::move(write));
  }
  // When only events are left, some queue up for the senders, so that each need not wake this
  // thread.
  const bool only_events = urgent_out_ == 0 && !step.background.empty() &&
                           std::holds_alternative<EventWrite>(step.background.back());
  for (; only_events && background_out_ < kMostEventsOut; ++background_out_) {
    std::optional<EventWrite> event = announcer_.next();
    if (!event) break;
    step.background.emplace_back(*std::move(event));
  }
  return step;
}

std::optional<Write> Coordinator::next_background(Time now) {
  if (!notes_.empty() && !notes_retry_at_) {
    StartNote note = std::move(notes_.front());
    notes_.pop_front();
    return note;
  }
  if (auto write = statuses_.next(now)) return *std::move(write);
  if (auto write = conditions_.next(now)) return *std::move(write);
  if (auto write = announcer_.next()) return *std::move(write);
  return std::nullopt;
}

void Coordinator::log(const Plan& plan) const {
  for (const Notice& notice : plan.notices) {
    const std::string subject = notice.pod.group.empty()
                                    ? (notice.pod.uid.empty() ? notice.node : notice.pod.key())
                                    : notice.pod.group;
    spdlog::log(is_warning(notice.kind) ? spdlog::level::warn : spdlog::level::info, "{}{}{}",
                printable(subject), subject.empty() ? "" : ": ", printable(notice.message));
  }
  for (const FinishedJob& job : plan.finished) spdlog::info("finished {}", record_of(job));
  const std::vector<Bind>& binds = plan.binds;
  const std::string_view verb = options_.is_dry_run ? "would bind" : "binding";
  for (size_t first = 0, end = 0; first < binds.size(); first = end) {
    const Bind& bind = binds[first];
    const std::string& group = bind.pod.group;
    for (end = first + 1; end < binds.size() && !group.empty();) {
      if (binds[end].pod.group != group) break;
      ++end;
    }
    if (!group.empty()) {
      spdlog::info("{} {} pod(s) of {}: {}", verb, end - first, printable(group),
                   printable(bind.locality));
    }
    const auto level =
        options_.is_dry_run || group.empty() ? spdlog::level::info : spdlog::level::debug;
    for (size_t i = first; i < end && spdlog::should_log(level); ++i) {
      spdlog::log(level, "{} {} to {}", verb, printable(binds[i].pod.key()),
                  printable(binds[i].node));
    }
  }
}

void Coordinator::finish(const Outcome& outcome, Time now) {
  const bool is_patch = std::holds_alternative<StartNote>(outcome.write) ||
                        std::holds_alternative<NoticeWrite>(outcome.write) ||
                        std::holds_alternative<Preparation>(outcome.write) ||
                        std::holds_alternative<ConditionWrite>(outcome.write) ||
                        std::holds_alternative<GroupStatusWrite>(outcome.write);
  const bool is_get = std::holds_alternative<OwnerCheck>(outcome.write);
  metrics_.count_request(is_patch ? "PATCH" : is_get ? "GET" : "POST", outcome.status);
  std::visit([&](const auto& write) { finish(write, outcome, now); }, outcome.write);
}

void Coordinator::finish(const Bind& bind, const Outcome& outcome, Time now) {
  --urgent_out_;
  metrics_.count_bind(bind, outcome.ok());
  if (outcome.ok()) return announcer_.scheduled(bind, now);

  // The pod's next event will settle a race.
  const Answer answer = answer_to(outcome);
  const bool is_conflict = outcome.status == 409 && answer.effect != Answer::Effect::kNone;
  const bool is_race = is_conflict || answer.effect == Answer::Effect::kGone;
  spdlog::log(is_race ? spdlog::level::info : spdlog::level::warn, "binding {} to {} failed: {}",
              printable(bind.pod.key()), printable(bind.node), outcome.error);
  scheduler_.apply(BindFailed{bind.pod.uid, answer.effect != Answer::Effect::kUnknown,
                              is_conflict ? "" : outcome.error, answer.is_no()});
}

void Coordinator::finish(const StartNote& note, const Outcome& outcome, Time now) {
  --background_out_;
  complain("a pod's annotation", outcome);
  if (answer_to(outcome).is_over()) return;
  notes_.push_back(note);
  notes_retry_at_ = now + std::chrono::seconds(2);
}

// The engine writes it again until it sees it.
void Coordinator::finish(const NoticeWrite& /*notice*/, const Outcome& outcome, Time /*now*/) {
  --urgent_out_;
  complain("a pod's notice", outcome);
}

// If the owner exists, its watch will bring it.
void Coordinator::finish(const OwnerCheck& check, const Outcome& outcome, Time /*now*/) {
  --urgent_out_;
  const Answer answer = answer_to(outcome);
  const bool lacks_right = outcome.status == 403 && answer.weight == Answer::Weight::kFault;
  if (lacks_right && last_complaint_ != outcome.status) {
    last_complaint_ = outcome.status;
    spdlog::warn("cannot tell whether a pod's owner exists: {}", outcome.error);
  }
  if (lacks_right || answer.effect == Answer::Effect::kGone)
    scheduler_.apply(ObjectChange::of(check.key, OwnerAbsent{check.pods_until}));
}

void Coordinator::finish(const Preparation& write, const Outcome& outcome, Time /*now*/) {
  --urgent_out_;
  complain("a volume or a claim", outcome);
  const auto* claim = std::get_if<ClaimWrite>(&write);
  if (claim != nullptr && claim->step == ClaimWrite::Step::kTellPod)
    finish_telling(claim->consumers[0].uid, outcome);
  if (claim == nullptr || claim->step != ClaimWrite::Step::kSetStatus) return;
  // After a conflict the watch brings the newer claim, which may be that of an earlier try.
  const bool is_refused =
      answer_to(outcome).effect == Answer::Effect::kNone && outcome.status != 409;
  if (once_each_.finish(claim->key(), is_refused))
    scheduler_.apply(
        ObjectChange::of(claim->ns + '/' + claim->name, ClaimWriteRefused{claim->version}));
  if (!is_refused || !claim->allocation || answer_to(outcome).weight != Answer::Weight::kVerdict)
    return;
  for (const DeviceConsumer& pod : claim->consumers) {
    scheduler_.apply(BindFailed{.uid = pod.uid,
                                .refused = true,
                                .message = outcome.error,
                                .blames_node = true,
                                .is_about_claim = true});
  }
}

void Coordinator::finish_telling(const std::string& uid, const Outcome& outcome) {
  const Pod* known = scheduler_.find_pod(uid);
  if (known == nullptr || !known->extended_claim.empty() ||
      !extended_claims_.finish(*known, outcome))
    return;
  Pod pod = *known;
  disinherit(pod);
  extended_claims_.observe(pod);
  scheduler_.apply(std::move(pod));
}

void Coordinator::finish(const EvictionWrite& write, const Outcome& outcome, Time now) {
  --urgent_out_;
  const std::string name = printable(write.victim.pod.key());
  const Answer answer = answer_to(outcome);
  if (!write.is_dry_run && (outcome.ok() || (answer.is_over() && write.may_have_landed))) {
    spdlog::warn("evicted {} from {}: {}", name, printable(write.victim.node),
                 printable(write.message));
    metrics_.count_eviction(write.cause);
    announcer_.evicted(write, now);
  } else if (!answer.is_over() &&
             (write.failures == 0 || answer.weight == Answer::Weight::kVerdict)) {
    spdlog::warn("cannot evict {}: {}", name, outcome.error);
  }
  for (EvictionFailed& spared : evictor_.finish(write, outcome, now))
    scheduler_.apply(std::move(spared));
}

void Coordinator::finish(const GroupStatusWrite& write, const Outcome& outcome, Time now) {
  --background_out_;
  complain("a PodGroup's status", outcome);
  statuses_.finish(write, outcome, now);
}

void Coordinator::finish(const ConditionWrite& write, const Outcome& outcome, Time now) {
  --background_out_;
  complain("a pod's condition", outcome);
  if (conditions_.finish(write, outcome, now)) announcer_.waits(write, now);
}

void Coordinator::finish(const EventWrite& /*write*/, const Outcome& outcome, Time /*now*/) {
  --background_out_;
  complain("an event", outcome);
}

// Once for a run of like failures.
void Coordinator::complain(std::string_view what, const Outcome& outcome) {
  if (outcome.ok() || outcome.status == 404 || outcome.status == 409) return;
  if (last_complaint_ == outcome.status) return;
  last_complaint_ = outcome.status;
  spdlog::warn("cannot write {}: {}", what, outcome.error);
}

}  // namespace platoon
