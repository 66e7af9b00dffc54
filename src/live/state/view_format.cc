#include "live/state/view_format.h"

#include <algorithm>

#include "live/state/state_format.h"

namespace nlohmann {

// Both in microseconds. The least and the greatest time stand for none.
template <>
struct adl_serializer<platoon::Duration> {
  static void to_json(json& value, platoon::Duration span) { value = span.count(); }
  static void from_json(const json& value, platoon::Duration& span) {
    span = platoon::Duration(std::clamp<int64_t>(value.get<int64_t>(), 0, int64_t{1} << 56));
  }
};

template <>
struct adl_serializer<platoon::Time> {
  static void to_json(json& value, platoon::Time time) { value = time.time_since_epoch(); }
  static void from_json(const json& value, platoon::Time& time) {
    time = platoon::Time(platoon::Duration(value.get<int64_t>()));
    if (time != platoon::Time::min() && time != platoon::Time::max())
      time = platoon::Time(value.get<platoon::Duration>());
  }
};

}  // namespace nlohmann

namespace platoon {

// The names of these fields are those of the stored format.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory::Seat, pod, node, requests)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory::Hold, kind, keeps_turn, group, job, owner, queue,
                                   priority, from, until, seats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory::Guest, pod, end, is_agreed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory::Reservation, group, formed_at, is_guaranteed,
                                   blockers, guests, victims, passed_by, inherited_wait, told_start,
                                   planned_at, plan_again_at, lapses_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory::LikeJobs, queue, gpus, runtimes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory::Displaced, job, at, replaced_by)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineMemory, holds, reservations, like_jobs, displaced, endless,
                                   entitled_since, idle_gpu_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunningConfig, at_start, reloaded, may_evict)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SchedulerView, config, memory)

namespace {

constexpr int kViewVersion = 1;
constexpr size_t kMostViewBytes = size_t{960} << 10;

bool is_sound(const EngineMemory& memory) {
  const auto has_sound_seats = [](const EngineMemory::Hold& hold) {
    return std::ranges::all_of(hold.seats, [](const EngineMemory::Seat& seat) {
      return std::ranges::all_of(seat.requests, [](const auto& one) { return one.second > 0; });
    });
  };
  const auto is_past = [](Time time) { return time != Time::min() && time != Time::max(); };
  const auto is_planned = [&](const EngineMemory::Reservation& one) {
    return one.formed_at == Time::min() || is_past(one.planned_at);
  };
  return std::ranges::all_of(memory.holds, has_sound_seats) &&
         std::ranges::all_of(memory.displaced, is_past, &EngineMemory::Displaced::at) &&
         std::ranges::all_of(memory.reservations, is_planned) &&
         std::ranges::all_of(memory.entitled_since,
                             [&](const auto& queue) { return is_past(queue.second); });
}

}  // namespace

Result<Config> RunningConfig::parse(const Registry& registry) const {
  Result<Config> config = parse_config(at_start, registry);
  if (config && !reloaded.empty()) {
    Result<Config> later = parse_config(reloaded, registry);
    if (!later) return later;
    config->scheduler.policy = std::move(later->scheduler.policy);
  }
  if (config && !may_evict) config->scheduler.policy.evicts = false;
  return config;
}

std::string write_view(SchedulerView view) {
  for (EngineMemory& memory = view.memory;;) {
    nlohmann::json all = view;
    all["version"] = kViewVersion;
    std::string text = state_text(all);
    if (text.size() <= kMostViewBytes || memory == EngineMemory()) return text;
    if (!memory.like_jobs.empty() || !memory.displaced.empty()) {
      memory.like_jobs.resize(memory.like_jobs.size() / 2);
      memory.displaced.resize(memory.displaced.size() / 2);
    } else {
      memory = {};
    }
  }
}

Result<SchedulerView> read_view(std::string_view text) {
  const Result<nlohmann::json> all = read_state(text, kViewVersion);
  if (!all) return fail(all.error());
  try {
    SchedulerView view = all->get<SchedulerView>();
    if (!is_sound(view.memory)) return fail("it has an amount or a time that cannot be");
    return view;
  } catch (const nlohmann::json::exception& error) {
    return fail(std::string("it is damaged: ") + error.what());
  }
}

}  // namespace platoon
