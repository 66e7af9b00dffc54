#include "live/daemon.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <list>

#include "kubeclient/lease.h"
#include "kubeclient/stop_signal.h"
#include "live/config_watch.h"
#include "live/coordinator.h"
#include "live/list_progress.h"
#include "live/mailbox.h"
#include "live/metrics.h"
#include "live/outlook/outlook_writer.h"
#include "live/provisioning/provisioner.h"
#include "live/state/fault_history_format.h"
#include "live/state/move_history_format.h"
#include "live/state/usage_store.h"
#include "live/state/view_format.h"
#include "live/status_server.h"
#include "live/watcher.h"
#include "live/writers.h"
#include "model/text.h"

namespace platoon {
namespace {

using Steady = std::chrono::steady_clock;

// Enough to saturate an API server.
constexpr size_t kBindConnections = 32;
// Only events use them all, and only while nothing else is to be written.
constexpr size_t kBackgroundConnections = 16;
// A storm of events delays the next cycle by no more than these take.
constexpr size_t kMostMessagesPerTurn = 4096;
// A stop lets the binds that are decided go out, so that no gang is left half bound.
constexpr std::chrono::seconds kDrainLimit(10);
constexpr Duration kLongestSleep = std::chrono::seconds(1);
constexpr std::chrono::minutes kStuckAfter(5);
constexpr std::chrono::seconds kBetweenUsageWrites(10);
constexpr std::chrono::minutes kLongestOutlook(1);

struct Synced {
  size_t source;
  int round;
};
struct Elected {};
struct StateRead {};
using Message = std::variant<Observation, Outcome, Synced, Elected, StateRead>;

class Daemon {
 public:
  Daemon(Config config, const DaemonOptions& options, const Registry& registry,
         kube::Client& client, kube::Client& lease_client)
      : election_(config.leader_election),
        elects_(election_.enabled && !options.dry_run),
        stores_faults_(config.scheduler.health && !options.dry_run),
        stores_state_(!options.dry_run),
        provisioning_(options.dry_run ? std::nullopt : config.scheduler.provisioning),
        client_(client),
        discovery_(client),
        config_watch_(options.config_path, registry),
        registry_(registry),
        config_{config.text, "", options.evicts},
        lease_(lease_client, {election_.ns, election_.name, election_.lease_duration,
                              election_.renew_deadline, election_.retry_period}),
        coordinator_(std::move(config.scheduler), {options.dry_run, config.writes_volcano_status},
                     metrics_),
        urgent_(client, writer_options(kBindConnections, false)),
        background_(client, writer_options(kBackgroundConnections, true)),
        is_leading_(!elects_) {}

  StatusServer::Routes routes() {
    return {[this] { return Steady::now() < last_turn_.load() + kStuckAfter; },
            [this] { return is_ready_.load(); }, [this] { return metrics_.text(); },
            [this] { return coordinator_.shadow().json(); }};
  }

  // False if the Lease was lost.
  bool run(std::stop_source& stop) {
    const std::stop_callback wake(stop.get_token(), [this] { inbox_.close(); });
    start_watchers();
    metrics_.set_leading(election_.name, is_leading_);
    if (is_leading_) take_office();
    std::jthread elector;
    if (elects_) elector = std::jthread([&](const std::stop_token& end) { lead(end, stop); });

    for (Duration sleep = kLongestSleep; !stop.stop_requested(); last_turn_ = Steady::now()) {
      std::deque<Message> messages = inbox_.take(kMostMessagesPerTurn, sleep);
      is_busy_ = !messages.empty() || sleep <= Duration::zero();
      for (; !messages.empty(); messages.pop_front()) {
        std::visit([this](auto& content) { handle(std::move(content)); }, messages.front());
      }
      if (!stop.stop_requested()) sleep = turn();
    }

    spdlog::info("stopping");
    is_ready_ = false;
    outlook_writer_.reset();
    background_.drain({});
    urgent_.drain(kDrainLimit);
    store_usage();
    usage_store_.reset();
    if (view_) store_view();
    view_store_.reset();
    fault_store_.reset();
    move_store_.reset();
    provisioner_.reset();
    elector = {};
    if (elects_) lease_.release();
    return !has_lost_;
  }

 private:
  Writers::Options writer_options(size_t connections, bool is_background) {
    return {connections,
            is_background,
            lease_.identity(),
            [this] { return !elects_ || lease_.is_held(); },
            [this](Outcome outcome) { inbox_.post_quietly(std::move(outcome)); },
            [this] { inbox_.ring(); }};
  }

  void start_watchers() {
    for (Source& source : sources(discovery_)) {
      const size_t index = lists_.add(source.kind);
      watchers_.emplace_back(
          client_, std::move(source),
          [this](Observation seen) {
            // The first lists would pile up. Later it must not wait: the server drops a watch that
            // lags.
            if (!is_ready_) inbox_.await_room();
            inbox_.post_quietly(std::move(seen));
          },
          [this, index](int round) {
            inbox_.post(Synced{index, round});
          },
          [this] { inbox_.ring(); });
    }
  }

  // The first cycle waits for what the last leader has left.
  void take_office() {
    if (stores_faults_)
      open_store(fault_store_, "node-history", std::chrono::seconds(10), read_fault_history);
    if (!stores_state_) return;
    open_store(move_store_, "moves", std::chrono::seconds(1), read_move_history);
    outlook_writer_.emplace(client_, store_owner().may_write);
    unread_states_ += 2;
    view_store_.emplace(store_owner(), kViewTopic, std::chrono::seconds(2),
                        [this](const std::string* text) {
                          if (text == nullptr) return Result<void>();
                          return read_view(*text).map(
                              [this](SchedulerView view) { resume(std::move(view.memory)); });
                        });
    usage_store_.emplace(store_owner(), [this](UsageReport stored) { resume(std::move(stored)); });
    if (!provisioning_) return;
    ++unread_states_;
    provisioner_.emplace(
        client_,
        Provisioner::Options{
            *provisioning_, election_.ns + '/' + election_.name,
            [this](ObjectChange status) { inbox_.post(Observation{std::move(status)}); },
            [this] { inbox_.post(StateRead{}); }, [this] { return !elects_ || lease_.is_held(); }});
  }

  template <class State>
  void open_store(std::optional<StateStore>& store, const std::string& topic,
                  std::chrono::seconds between_writes, Result<State> (*read)(std::string_view)) {
    ++unread_states_;
    store.emplace(store_owner(), topic, between_writes, [this, read](const std::string* text) {
      if (text == nullptr) return Result<void>();
      return read(*text).map([this](State state) { resume(std::move(state)); });
    });
  }

  template <class State>
  void resume(State state) {
    inbox_.post(Observation{ObjectChange::of("", std::move(state))});
  }

  StateStore::Owner store_owner() {
    return {
        client_,
        {election_.ns, election_.name},
        [this] { inbox_.post(StateRead{}); },
        [this] { return !elects_ || lease_.is_held(); },
        [this](const std::string& topic, bool fails) { metrics_.set_state_failing(topic, fails); }};
  }

  void store_view() {
    SchedulerView view{config_, coordinator_.memory()};
    // The idle budget moves all the time, and only a GPU-hour of it is worth a write.
    int64_t& idled = view.memory.idle_gpu_seconds;
    if (view_ && std::abs(idled - view_->memory.idle_gpu_seconds) < 3600)
      idled = view_->memory.idle_gpu_seconds;
    if (!view_store_ || (view_ && *view_ == view)) return;
    view_ = std::make_shared<const SchedulerView>(std::move(view));
    view_store_->save([saved = view_] { return write_view(*saved); });
  }

  // Time alone changes a forecast too, but slowly.
  void renew_outlooks(bool has_waiting_pods) {
    if (!outlook_writer_ || outlook_writer_->is_busy() ||
        (!has_waiting_pods && outlooks_.empty()) ||
        (!has_news_ && !outlook_writer_->is_behind() &&
         Steady::now() < outlooks_at_ + kLongestOutlook))
      return;
    Result<Config> config = config_.parse(registry_);
    if (!config) return;
    has_news_ = false;
    outlooks_at_ = Steady::now();
    outlook_writer_->start_round(coordinator_.snapshot(now()), std::move(config->scheduler),
                                 outlooks_);
  }

  // An idle cluster writes nothing.
  void store_usage() {
    if (!usage_store_) return;
    usage_at_ = Steady::now() + kBetweenUsageWrites;
    UsageReport report = coordinator_.take_usage();
    const bool has_logged = std::exchange(has_finished_jobs_, false);
    if (has_logged || !report.days.empty()) usage_store_->add(std::move(report));
  }

  void lead(const std::stop_token& end, std::stop_source& stop) {
    spdlog::info("waiting for the Lease {}/{}", printable(election_.ns), printable(election_.name));
    if (!lease_.acquire(end)) return;
    inbox_.post(Elected{});
    has_lost_ = !lease_.hold(end);
    stop.request_stop();
  }

  void handle(Observation&& observation) {
    has_news_ = true;
    if (const auto* gone = std::get_if<PodDeleted>(&observation.event)) outlooks_.erase(gone->uid);
    if (const auto* pod = std::get_if<Pod>(&observation.event)) {
      outlooks_.erase(pod->uid);
      if (!observation.outlook.empty() && pod->phase == PodPhase::kActive)
        outlooks_[pod->uid] = observation.outlook;
    }
    coordinator_.observe(std::move(observation));
  }
  void handle(const Outcome& outcome) { coordinator_.finish(outcome, now()); }
  void handle(const Synced& synced) { lists_.synced(synced.source, synced.round); }

  void handle(StateRead /*read*/) { --unread_states_; }

  // The watches may lag behind the last leader's binds, so all is listed afresh.
  void handle(Elected /*elected*/) {
    spdlog::info("leading as {}", lease_.identity());
    is_leading_ = true;
    metrics_.set_leading(election_.name, true);
    take_office();
    size_t index = 0;
    for (Watcher& watcher : watchers_) lists_.want(index++, watcher.relist());
  }

  void reload_config() {
    const std::optional<Result<Config>> config = config_watch_.poll();
    if (!config) return;
    if (!*config) {
      metrics_.count_reload(false);
      return spdlog::error("keeping the last good configuration: {}", config->error().message);
    }
    Policy policy = (*config)->scheduler.policy;
    policy.evicts = policy.evicts && config_.may_evict;
    if (policy == coordinator_.policy()) return;
    coordinator_.set_policy(policy);
    config_.reloaded = (*config)->text;
    has_news_ = true;
    metrics_.count_reload(true);
    spdlog::info("reloaded the queues and the eviction settings; other changes need a restart");
  }

  // Returns how long to sleep if nothing happens.
  Duration turn() {
    reload_config();
    std::optional<std::vector<ObjectChange>> unlisted = lists_.check(now());
    if (!unlisted) return kLongestSleep;
    for (ObjectChange& change : *unlisted) {
      if (change.object)
        spdlog::warn("{} cannot be listed yet, so the jobs that may depend on it wait", change.key);
      coordinator_.observe({std::move(change)});
    }
    if (!is_ready_) {
      is_ready_ = true;
      spdlog::info("ready: the first lists are complete");
    }
    if (!is_leading_) {
      coordinator_.idle();
      return kLongestSleep;
    }
    if (unread_states_ > 0) return kLongestSleep;
    const Steady::time_point start = Steady::now();
    Coordinator::Step step = coordinator_.step(now());
    if (is_busy_)
      metrics_.count_cycle(std::chrono::duration<double>(Steady::now() - start).count());
    urgent_.send(std::move(step.binds), std::move(step.urgent));
    background_.send({}, std::move(step.background));
    if (move_store_ && step.move_history)
      move_store_->save([history = step.move_history] { return write_move_history(*history); });
    if (fault_store_ && step.fault_history)
      fault_store_->save([history = step.fault_history] { return write_fault_history(*history); });
    if (provisioner_ && step.node_demand) provisioner_->want(step.node_demand);
    has_finished_jobs_ = has_finished_jobs_ || step.has_finished_jobs;
    if (start >= usage_at_) store_usage();
    if (start >= stats_at_) {
      const Stats stats = coordinator_.stats();
      metrics_.set_stats(stats);
      // Until the step that ends a cycle, jobs that are about to start count as waiting.
      if (!step.is_unfinished) {
        store_view();
        renew_outlooks(!stats.waiting.empty());
      }
      // The longer a turn takes, the less often statistics are gathered, which bounds their cost.
      stats_at_ = Steady::now() + std::clamp<Steady::duration>(1000 * (Steady::now() - start),
                                                               std::chrono::milliseconds(500),
                                                               std::chrono::seconds(10));
    }
    return step.wake_at ? std::min(*step.wake_at - now(), kLongestSleep) : kLongestSleep;
  }

  // The system's time, except that it never goes backwards.
  Time now() {
    now_ = std::max(now_, std::chrono::floor<Duration>(std::chrono::system_clock::now()));
    return now_;
  }

  LeaderElection election_;
  bool elects_;
  bool stores_faults_;
  bool stores_state_;
  std::optional<ProvisioningClass> provisioning_;
  kube::Client& client_;
  kube::Discovery discovery_;
  ConfigWatch config_watch_;
  const Registry& registry_;
  RunningConfig config_;
  kube::Lease lease_;
  Metrics metrics_;
  Coordinator coordinator_;
  Mailbox<Message> inbox_;
  Writers urgent_;
  Writers background_;
  std::list<Watcher> watchers_;
  ListProgress lists_;
  std::optional<StateStore> fault_store_;
  std::optional<StateStore> move_store_;
  std::optional<UsageStore> usage_store_;
  std::optional<StateStore> view_store_;
  std::optional<OutlookWriter> outlook_writer_;
  std::optional<Provisioner> provisioner_;
  std::shared_ptr<const SchedulerView> view_;  // As last saved.
  OutlooksByUid outlooks_;                     // As the pods have them.
  Steady::time_point outlooks_at_;
  bool has_news_ = false;  // Since then.
  int unread_states_ = 0;
  bool is_leading_;
  bool is_busy_ = false;
  bool has_finished_jobs_ = false;
  Steady::time_point stats_at_;
  Steady::time_point usage_at_;
  Time now_;
  std::atomic<bool> is_ready_ = false;
  std::atomic<bool> has_lost_ = false;
  std::atomic<Steady::time_point> last_turn_ = Steady::now();
};

tl::unexpected<DaemonError> bad_input(const Error& error) {
  return tl::unexpected(DaemonError{true, error.message});
}

}  // namespace

tl::expected<void, DaemonError> run_daemon(const DaemonOptions& options, Config config,
                                           const Registry& registry) {
  // With an arena for each of the mostly idle watchers, what one thread frees is lost to the
  // others.
  mallopt(M_ARENA_MAX, 1);
  // The large vectors of a backlog go back to the system, and leave no holes in the heap.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  kube::StopSignal signal;
  const Result<kube::Connection> connection = kube::load_connection(config.client.kubeconfig);
  if (!connection) return bad_input(connection.error());
  const auto client = kube::Client::create(*connection, {config.client.qps, config.client.burst},
                                           signal.source().get_token());
  if (!client) return bad_input(client.error());
  const auto lease_client = kube::Client::create(*connection, {}, signal.source().get_token());
  if (!lease_client) return bad_input(lease_client.error());

  for (const Profile& profile : config.scheduler.profiles) {
    spdlog::info("scheduling for {} at {}{}", printable(profile.scheduler_name),
                 connection->server.text(), options.dry_run ? " as a dry run" : "");
  }
  config.scheduler.policy.evicts = config.scheduler.policy.evicts && options.evicts;
  Daemon daemon(std::move(config), options, registry, **client, **lease_client);
  StatusServer server(daemon.routes());
  if (const Result<void> configured = server.configure(options.ports, *connection); !configured)
    return bad_input(configured.error());
  if (const Result<void> listening = server.listen(); !listening) {
    return tl::unexpected(DaemonError{false, listening.error().message});
  }
  if (!daemon.run(signal.source())) return tl::unexpected(DaemonError{false, "the Lease was lost"});
  return {};
}

}  // namespace platoon
