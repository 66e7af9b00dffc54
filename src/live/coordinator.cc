#include "live/coordinator.h"

#include <spdlog/spdlog.h>

#include "model/text.h"

namespace platoon {
namespace {

SchedulerOptions adopting(SchedulerOptions options, bool adopts) {
  options.adopt_all_pods = adopts;
  return options;
}

}  // namespace

Coordinator::Coordinator(SchedulerOptions options, bool is_dry_run)
    : is_dry_run_(is_dry_run), scheduler_(adopting(std::move(options), is_dry_run)) {}

void Coordinator::observe(Observation observation) {
  const Event& event = observation.event;
  if (const auto* pod = std::get_if<Pod>(&event)) conditions_.observe(*pod, observation);
  if (const auto* gone = std::get_if<PodDeleted>(&event)) conditions_.forget(gone->uid);
  if (const auto* group = std::get_if<PodGroup>(&event)) announcer_.observe(*group);
  if (const auto* gone = std::get_if<PodGroupDeleted>(&event)) {
    announcer_.forget_group(gone->ns, gone->name);
  }
  scheduler_.apply(std::move(observation.event));
}

Coordinator::Step Coordinator::step(Time now) {
  Plan plan = scheduler_.cycle(now);
  Step step{.wake_at = plan.wake_at};
  log_binds(plan.binds);
  if (is_dry_run_) return step;

  for (Bind& bind : plan.binds) {
    conditions_.suspend(bind.pod.uid);
    step.urgent.emplace_back(std::move(bind));
  }
  for (VolumeWrite& write : plan.volume_writes) {
    if (once_each_.is_due(write.claim_uid + ' ' + write.volume + ' ' + write.version, now))
      step.urgent.emplace_back(std::move(write));
  }
  step.wake_at = earliest(step.wake_at, once_each_.sweep(now));
  urgent_out_ += static_cast<int>(step.urgent.size());
  for (Wait& wait : plan.waits) conditions_.want(std::move(wait));

  // One goes on beside the binds, so that a cluster that is always binding still gets its messages.
  const int most = urgent_out_ > 0 ? 1 : kMostBackgroundWrites;
  for (; background_out_ < most; ++background_out_) {
    std::optional<Write> write = next_background(now);
    if (!write) {
      step.wake_at = earliest(step.wake_at, conditions_.retry_at());
      break;
    }
    step.background.push_back(*std::move(write));
  }
  return step;
}

std::optional<Write> Coordinator::next_background(Time now) {
  if (auto write = conditions_.next(now)) return *std::move(write);
  if (auto write = announcer_.next()) return *std::move(write);
  return std::nullopt;
}

void Coordinator::log_binds(const std::vector<Bind>& binds) const {
  const std::string_view verb = is_dry_run_ ? "would bind" : "binding";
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
    const auto level = is_dry_run_ || group.empty() ? spdlog::level::info : spdlog::level::debug;
    for (size_t i = first; i < end && spdlog::should_log(level); ++i) {
      spdlog::log(level, "{} {} to {}", verb, printable(binds[i].pod.key()),
                  printable(binds[i].node));
    }
  }
}

void Coordinator::finish(const Outcome& outcome, Time now) {
  std::visit([&](const auto& write) { finish(write, outcome, now); }, outcome.write);
}

void Coordinator::finish(const Bind& bind, const Outcome& outcome, Time now) {
  --urgent_out_;
  if (outcome.ok()) return announcer_.scheduled(bind, now);

  // A conflict may mean that an earlier try took effect. The watch will tell, as for a pod that is
  // gone. A 408 is a timeout like any other.
  const int status = outcome.status;
  const bool is_race = status == 404 || status == 409;
  const bool is_refused = status >= 400 && status < 500 && status != 409 && status != 408;
  spdlog::log(is_race ? spdlog::level::info : spdlog::level::warn, "binding {} to {} failed: {}",
              printable(bind.pod.key()), printable(bind.node), outcome.error);
  scheduler_.apply(BindFailed{bind.pod.uid, is_refused, status == 409 ? "" : outcome.error});
}

void Coordinator::finish(const VolumeWrite& /*write*/, const Outcome& outcome, Time /*now*/) {
  --urgent_out_;
  complain("a volume or its claim", outcome);
}

void Coordinator::finish(const ConditionWrite& write, const Outcome& outcome, Time now) {
  --background_out_;
  complain("a pod's condition", outcome);
  if (conditions_.finish(write, outcome, now)) announcer_.waits(write.pod, write.status, now);
}

void Coordinator::finish(const EventWrite& /*write*/, const Outcome& outcome, Time /*now*/) {
  --background_out_;
  complain("an event", outcome);
}

// Once for a run of like failures.
void Coordinator::complain(std::string_view what, const Outcome& outcome) {
  if (outcome.ok() || outcome.status == 404 || outcome.status == 409) return;
  if (std::exchange(last_complaint_, outcome.status) == outcome.status) return;
  spdlog::warn("cannot write {}: {}", what, outcome.error);
}

}  // namespace platoon
