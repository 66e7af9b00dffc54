#include "inquiry/scheduler_state.h"

#include <nlohmann/json.hpp>
#include <set>

#include "codec/timestamp.h"
#include "kubeclient/url.h"
#include "live/state/fault_history_format.h"
#include "live/state/move_history_format.h"
#include "live/state/usage_format.h"
#include "live/state/usage_store.h"
#include "model/text.h"

namespace platoon {
namespace {

// Nothing if it does not exist, or with a warning if it cannot be used.
template <class State>
std::optional<State> read_topic(const StateMap& map, Result<State> (*read)(std::string_view),
                                std::string_view lack, std::vector<std::string>& warnings) {
  const Result<StateMap::Stored> stored = map.read();
  if (stored && stored->version.empty()) return std::nullopt;
  Result<State> state = stored.and_then([&](const auto& one) { return read(one.text); });
  if (state) return *std::move(state);
  warnings.push_back("the answer lacks the scheduler's " + std::string(lack) + ": " + map.title() +
                     ": " + printable(state.error().message));
  return std::nullopt;
}

// False also if there is no Lease, or it may not be read.
bool has_no_leader(kube::Client& client, const SchedulerName& scheduler) {
  // It covers a takeover, and some error of this machine's clock.
  constexpr std::chrono::seconds kSlack(30);
  const kube::Response response = client.send({.path = "/apis/coordination.k8s.io/v1/namespaces/" +
                                                       kube::url_escape(scheduler.ns) + "/leases/" +
                                                       kube::url_escape(scheduler.name),
                                               .timeout = std::chrono::seconds(10)});
  nlohmann::json lease = nlohmann::json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  if (!response.ok() || !lease.is_object() || !lease["spec"].is_object()) return false;
  const nlohmann::json& spec = lease["spec"];
  const std::optional<Time> renewed = parse_timestamp(spec.value("renewTime", ""));
  const std::chrono::seconds duration(spec.value("leaseDurationSeconds", 0));
  return renewed && *renewed + duration + kSlack < std::chrono::system_clock::now();
}

}  // namespace

Result<std::optional<SchedulerName>> find_scheduler(kube::Client& client,
                                                    const std::optional<SchedulerName>& named,
                                                    const Config& config,
                                                    const std::string& topic) {
  if (named) {
    const StateMap map(client, *named, topic);
    const Result<StateMap::Stored> stored = map.read();
    if (stored && !stored->version.empty()) return named;
    return fail(map.title() + ": " + (stored ? "it does not exist" : stored.error().message));
  }
  for (const SchedulerName& likely :
       {SchedulerName{config.leader_election.ns, config.leader_election.name},
        SchedulerName{"platoon", "platoon"}}) {
    const Result<StateMap::Stored> stored = StateMap(client, likely, topic).read();
    if (stored && !stored->version.empty()) return likely;
  }
  const Result<std::vector<SchedulerName>> all = schedulers_with(client, topic);
  if (!all && all.error().message.find("HTTP 403") == std::string::npos) return fail(all.error());
  if (!all) {
    return fail(all.error().message +
                ". Ask for the right to get the scheduler's ConfigMaps, and unless it is "
                "platoon/platoon, name it with --scheduler NAMESPACE/NAME");
  }
  if (all->size() <= 1) return all->empty() ? std::nullopt : std::optional(all->front());
  return fail("there are several schedulers, such as " + printable(all->front().text()) + " and " +
              printable(all->back().text()) + ": choose one with --scheduler");
}

SchedulerState read_scheduler_state(kube::Client& client, const std::optional<SchedulerName>& named,
                                    const Config& config, bool is_chosen,
                                    const Registry& registry) {
  SchedulerState state{{config.text}};
  std::vector<std::string>& warnings = state.warnings;
  const std::string instead = is_chosen
                                  ? "holds and history"
                                  : "configuration, holds and history, and assumes the defaults";
  const Result<std::optional<SchedulerName>> found =
      find_scheduler(client, named, config, kViewTopic);
  if (!found || !*found) {
    warnings.push_back("the answer lacks the scheduler's " + instead + ": " +
                       (found ? "none has run in this cluster" : found.error().message));
    return state;
  }
  if (has_no_leader(client, **found)) {
    warnings.push_back("no scheduler holds the Lease " + printable((*found)->text()) +
                       ", so no job starts, unless one runs without leader election");
  }
  const auto map = [&](const char* topic) { return StateMap(client, **found, topic); };
  if (std::optional<SchedulerView> view =
          read_topic(map(kViewTopic), read_view, instead, warnings)) {
    state.history.push_back(ObjectChange::of("", std::move(view->memory)));
    const Result<Config> usable = view->config.parse(registry);
    if (!is_chosen && usable) state.config = std::move(view->config);
    if (!is_chosen && !usable) {
      warnings.push_back(
          "the answer assumes the default configuration, since this program cannot "
          "read the scheduler's: " +
          usable.error().message);
    }
  }
  const auto add = [&](auto stored) {
    if (stored) state.history.push_back(ObjectChange::of("", *std::move(stored)));
  };
  add(read_topic(map(kUsageTopic), read_usage, "past use", warnings));
  add(read_topic(map("moves"), read_move_history, "moves", warnings));
  add(read_topic(map("node-history"), read_fault_history, "history of faults", warnings));
  return state;
}

OptionsFactory SchedulerState::options(const Registry& registry) const {
  return [own = config, &registry] { return own.parse(registry).value().scheduler; };
}

void SchedulerState::complete(Snapshot& snapshot, const Registry& registry,
                              const std::string& target) const {
  snapshot.objects.insert(snapshot.objects.end(), history.begin(), history.end());
  snapshot.warnings.insert(snapshot.warnings.end(), warnings.begin(), warnings.end());
  std::set<std::string> schedulers;
  const SchedulerOptions own = options(registry)();
  for (const Profile& profile : own.profiles) schedulers.insert(profile.scheduler_name);
  for (const Pod* pod : target.empty() ? std::vector<const Pod*>() : pods_named(target, snapshot)) {
    if (pod->node_name.empty() && schedulers.insert(pod->scheduler_name).second) {
      snapshot.warnings.push_back(
          printable(pod->key()) + " names the scheduler " + quote_text(pod->scheduler_name) +
          ", which is no profile of the configuration; this is what platoon would do in its place");
    }
  }
  std::erase_if(snapshot.pods, [&](const Pod& pod) {
    return pod.node_name.empty() && !schedulers.contains(pod.scheduler_name);
  });
}

}  // namespace platoon
