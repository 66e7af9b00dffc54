// platoon's engine against the real kube-scheduler. PLATOON_VERDICTS sets how many to compare.
#include <httplib.h>

#include <condition_variable>
#include <list>

#include "cluster/objects.h"
#include "live/differential/generator.h"
#include "live/live_test.h"
#include "live/mailbox.h"
#include "live/watcher.h"
#include "scheduler/scheduler.h"
#include "support/settings.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;
using Nodes = std::set<std::string>;

constexpr int kProbes = 25;
constexpr int kChoosers = 15;

constexpr const char* kUpstreamWeights = R"(profiles:
- plugins:
    multiPoint:
      disabled: [{name: SpareGpus}, {name: Topology}]
      enabled: [{name: TaintToleration, weight: 3}, {name: NodeAffinity, weight: 2},
                {name: PodTopologySpread, weight: 2}, {name: InterPodAffinity, weight: 2},
                {name: NodeResourcesBalancedAllocation}, {name: ImageLocality}]
  pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: LeastAllocated}}}])";

// An extender. It sees the nodes that pass all of kube-scheduler's filters, and vetoes them for a
// probe, so that one probe leaves nothing behind for the next.
class Witness {
 public:
  Witness() {
    server_.Post("/filter", [this](const httplib::Request& request, httplib::Response& response) {
      const Json asked = Json::parse(request.body);
      const std::string name = asked["Pod"]["metadata"]["name"];
      const std::lock_guard lock(mutex_);
      feasible_[asked["Pod"]["metadata"]["uid"]] = asked["NodeNames"];
      response.set_content(
          Json{{"NodeNames", name.starts_with("probe") ? Json::array() : asked["NodeNames"]}}
              .dump(),
          "application/json");
    });
    server_.set_tcp_nodelay(true);
    port_ = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  ~Witness() {
    server_.stop();
    thread_.join();
  }

  std::string config() const {
    return "percentageOfNodesToScore: 100\nprofiles: [{plugins: {postFilter: {disabled: [{name: "
           "'*'}]}}}]\n"
           "extenders: [{filterVerb: filter, nodeCacheCapable: true, urlPrefix: "
           "'http://127.0.0.1:" +
           std::to_string(port_) + "'}]";
  }
  Nodes feasible(const std::string& uid) {
    const std::lock_guard lock(mutex_);
    return feasible_[uid];
  }

 private:
  httplib::Server server_;
  int port_ = 0;
  std::thread thread_;
  std::mutex mutex_;
  std::map<std::string, Nodes> feasible_;
};

// One engine for all clusters, fed by the daemon's watches. It only rates pods.
class Engine {
 public:
  explicit Engine(kube::Client& client) : discovery_(client) {
    for (Source& source : sources(discovery_)) {
      watchers_.emplace_back(
          client, std::move(source), [this](Observation seen) { inbox_.post(std::move(seen)); },
          [this, index = watchers_.size()](int round) { inbox_.post(std::pair(index, round)); });
    }
  }

  void catch_up() {
    std::set<std::pair<size_t, int>> lists;
    for (Watcher& watcher : watchers_) lists.emplace(lists.size(), watcher.relist());
    while (!lists.empty()) {
      auto message = inbox_.take().value();
      if (const auto* list = std::get_if<1>(&message)) {
        lists.erase(*list);
      } else {
        apply(std::get<0>(std::move(message)));
      }
    }
  }

  // Until kube-scheduler has bound the pod, or said why not.
  void await_verdict(const std::string& uid) {
    ASSERT_TRUE(eventually([&] {
      for (auto& message : inbox_.take_all({})) {
        if (message.index() == 0) apply(std::get<0>(std::move(message)));
      }
      return verdicts.contains(uid);
    }));
  }

  Scheduler scheduler{options_from(kUpstreamWeights)};
  std::map<std::string, Pod> pods;
  std::map<std::string, std::string> verdicts;
  // Seen bound, and kept from the engine until it has rated them.
  std::map<std::string, Pod> chosen;

 private:
  void apply(Observation seen) {
    if (const Pod* pod = std::get_if<Pod>(&seen.event)) {
      if (pod->node_name.empty()) pods[pod->uid] = *pod;
      if (!pod->node_name.empty() || !seen.wait_reason.empty())
        verdicts[pod->uid] = pod->node_name + seen.wait_message;
      if (pod->name.starts_with("chooser")) return void(chosen[pod->uid] = *pod);
    }
    scheduler.apply(std::move(seen.event));
  }

  kube::Discovery discovery_;
  Mailbox<std::variant<Observation, std::pair<size_t, int>>> inbox_;
  std::list<Watcher> watchers_;
};

class Differential : public LiveTest {
 protected:
  void compare_filters(Engine& engine, const std::map<std::string, Json>& probes) {
    for (const auto& [uid, object] : probes) {
      engine.await_verdict(uid);
      const Pod& pod = engine.pods.at(uid);
      Nodes ours;
      for (const Scheduler::Rating& rating : engine.scheduler.rate(pod)) ours.insert(rating.node);
      ASSERT_EQ(ours, witness.feasible(uid)) << pod.name << ' ' << object << '\n'
                                             << engine.verdicts[uid];
      if (pod.name.ends_with("free")) continue;
      ++(ours.empty() ? refused : accepted);
    }
  }

  void compare_choice(Engine& engine, Generator& generator, const std::string& name) {
    const Json object = generator.chooser();
    const std::string uid = generator.create(object, name);
    engine.await_verdict(uid);
    const Pod pod = engine.chosen.at(uid);
    std::map<std::string, int64_t> scores;
    const std::vector<Scheduler::Rating> ratings = engine.scheduler.rate(engine.pods.at(uid));
    for (const Scheduler::Rating& rating : ratings) scores[rating.node] = rating.score;
    ASSERT_EQ(scores.size(), witness.feasible(uid).size()) << object << engine.verdicts[uid];
    if (pod.node_name.empty()) {
      cluster->call("DELETE", "/api/v1/namespaces/" + pod.ns + "/pods/" + name);
      return;
    }
    EXPECT_EQ(scores[pod.node_name], ratings.at(0).score)
        << object << " went to " << pod.node_name << testing::PrintToString(scores);
    choices += ratings.back().score < ratings.front().score ? 1 : 0;
    engine.scheduler.apply(pod);
  }

  Witness witness;
  int accepted = 0;
  int refused = 0;
  int choices = 0;
};

TEST_F(Differential, AgreesOnEveryNodeAndOnTheBest) {
  Engine engine(cluster->plane().client());
  const int wanted = setting("PLATOON_VERDICTS", 800);
  for (int seed = setting("PLATOON_SEED", 0); accepted + refused < wanted; ++seed) {
    SCOPED_TRACE("PLATOON_SEED=" + std::to_string(seed));
    Generator generator(*cluster, seed);
    std::map<std::string, Json> probes;
    for (int i = 0; i < kProbes; ++i) {
      const Json pod = generator.probe(true);
      const std::string name = "probe-" + std::to_string(i) + '-';
      probes[generator.create(pod, name + "free")] = pod;
      for (int n = 1; n <= Generator::kNodes; ++n) {
        const std::string node = 'n' + std::to_string(n);
        probes[generator.create(Generator::pinned(pod, node), name + node)] = pod;
      }
    }
    // Started now, it has every object in its first lists.
    const auto theirs = cluster->plane().start_kube_scheduler(witness.config());
    engine.catch_up();
    ASSERT_NO_FATAL_FAILURE(compare_filters(engine, probes));
    for (int i = 0; i < kChoosers; ++i) {
      ASSERT_NO_FATAL_FAILURE(compare_choice(engine, generator, "chooser-" + std::to_string(i)));
    }
  }
  std::cout << accepted << " feasible, " << refused << " not, " << choices
            << " choices among unequal nodes\n";
  EXPECT_GT(std::min(accepted, refused), wanted / 5);
  EXPECT_GT(choices, wanted / 100);
}

}  // namespace
}  // namespace platoon::test
