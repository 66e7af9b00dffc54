#include "live/provisioning/provisioner.h"

#include <spdlog/spdlog.h>

#include "live/provisioning/node_guard.h"
#include "live/provisioning/request_objects.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr std::chrono::seconds kPollPause(2);
constexpr std::chrono::minutes kIdlePause(5);
constexpr Duration kRefusalPause = std::chrono::seconds(60);
constexpr Duration kSweepPause = std::chrono::seconds(20);
constexpr const char* kAutoscaling = "/apis/autoscaling.x-k8s.io/v1";

std::string path_in(const char* group, const std::string& ns, const char* plural,
                    const std::string& name = "") {
  return fmt::format("{}/namespaces/{}/{}{}{}", group, kube::url_escape(ns), plural,
                     name.empty() ? "" : "/", kube::url_escape(name));
}

Time present() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

// Whether asking again at once would get the same answer.
bool is_refusal(const kube::Response& response) {
  return response.status == 400 || response.status == 403 || response.status == 404 ||
         response.status == 422;
}

// One object of an unexpected form must not end the scheduler.
void guarded(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    spdlog::warn("cannot follow the provisioning of nodes: {}", printable(error.what()));
  }
}

}  // namespace

class Provisioner::Worker {
 public:
  Worker(kube::Client& client, Options options)
      : options_(std::move(options)),
        api_{client, manager_name(options_.lease), options_.may_write} {}

  void begin(const std::stop_token& stop) {
    api_.stop = stop;
    Statuses statuses;
    for (const auto& [key, stored] : requests_in(list_requests()))
      statuses[stored.id] = stored.status;
    tell(std::move(statuses));
  }
  void ready() const { options_.ready(); }

  // Returns whether there is nothing to follow or to try again.
  bool sync(const NodeDemand& demand) {
    const bool are_nodes_done = guard_.protect_only(demand.held_nodes);
    if (is_clean_ && demand.requests.empty()) return are_nodes_done;
    std::map<Key, const NodeRequest*> wanted;
    for (const NodeRequest& request : demand.requests)
      wanted[{request.ns, RequestName(request, api_.manager).name}] = &request;
    std::erase_if(setbacks_, [&](const auto& entry) { return !wanted.contains(entry.first); });
    const bool is_clean = sync_requests(wanted);
    is_clean_ = unmark_pods(wanted) && is_clean && wanted.empty();
    return are_nodes_done && is_clean_;
  }

  void end() {
    api_.stop = {};
    guard_.protect_only({});
  }

 private:
  using Key = std::pair<std::string, std::string>;  // The namespace and the name.
  using Wanted = std::map<Key, const NodeRequest*>;
  using Statuses = std::map<std::string, RequestStatus>;

  struct Setback {
    int failures = 0;
    std::optional<RequestStatus> refusal;
    Time refused_at;
  };
  struct MarkedPod {
    std::string name;
    Key request;
  };

  static Key key_of(const nlohmann::json& object) {
    return {text_in(object, {"metadata", "namespace"}), text_in(object, {"metadata", "name"})};
  }

  ApiCalls::Reply list_requests() const {
    return api_.list_own(std::string(kAutoscaling) + "/provisioningrequests");
  }

  static std::map<Key, StoredRequest> requests_in(const ApiCalls::Reply& list) {
    std::map<Key, StoredRequest> all;
    for (const nlohmann::json& object : list.object.value("items", nlohmann::json::array()))
      all[key_of(object)] = read_request(object);
    return all;
  }

  bool remove(const char* group, const char* plural, const Key& key) const {
    const ApiCalls::Reply reply =
        api_.call("DELETE", path_in(group, key.first, plural, key.second));
    return reply.ok() || reply.is(404);
  }

  // Returns whether all that is not wanted is gone.
  bool sync_requests(const Wanted& wanted) {
    const ApiCalls::Reply list = list_requests();
    if (!list.ok() && !is_refusal(list.response)) return false;
    std::map<Key, StoredRequest> stored = requests_in(list);
    bool is_clean = true;
    for (const auto& [key, one] : stored) {
      if (wanted.contains(key)) continue;
      is_clean = remove(kAutoscaling, "provisioningrequests", key) && is_clean;
    }
    Statuses statuses;
    for (const auto& [key, request] : wanted) {
      const auto found = stored.find(key);
      const std::optional<RequestStatus> status =
          !list.ok() ? refuse(key, list.response)
                     : follow(key, *request, found == stored.end() ? nullptr : &found->second);
      if (status) statuses[request->id] = *status;
      if (status && status->state != RequestStatus::State::kRefused) mark_pods(key, *request);
      if (!status && told_.contains(request->id)) statuses[request->id] = told_[request->id];
    }
    tell(std::move(statuses));
    return sync_templates(wanted) && is_clean;
  }

  // Nothing if that is not known now. A request that is over stays through its back-off, which a
  // new leader can then go on with.
  std::optional<RequestStatus> follow(const Key& key, const NodeRequest& request,
                                      const StoredRequest* stored) {
    Setback& setback = setbacks_[key];
    if (stored != nullptr) {
      if (!stored->retry_at || *stored->retry_at > present()) return stored->status;
      setback.failures = stored->failures + 1;
      if (!remove(kAutoscaling, "provisioningrequests", key)) return stored->status;
    }
    if (setback.refusal && present() < setback.refused_at + kRefusalPause) return setback.refusal;

    const RequestName name(request, api_.manager);
    const ApiCalls::Reply pod = make_templates(request, name);
    if (!pod.ok()) return pod.is(404) ? std::nullopt : refuse(key, pod.response);
    const ApiCalls::Reply made = api_.call(
        "POST", path_in(kAutoscaling, request.ns, "provisioningrequests"),
        provisioning_request_for(request, name, options_.settings, setback.failures, pod.object));
    if (!made.ok()) return refuse(key, made.response);
    setback.refusal.reset();
    return read_request(made.object).status;
  }

  // Returns the pod of the last, or the call that has failed.
  ApiCalls::Reply make_templates(const NodeRequest& request, const RequestName& name) const {
    ApiCalls::Reply pod;
    for (size_t set = 0; set < request.sets.size(); ++set) {
      pod = api_.call("GET", path_in("/api/v1", request.ns, "pods", request.sets[set].pod));
      if (!pod.ok()) break;
      ApiCalls::Reply made = api_.call("POST", path_in("/api/v1", request.ns, "podtemplates"),
                                       pod_template_for(request, name, set, pod.object));
      if (!made.ok() && !made.is(409)) return made;
    }
    return pod;
  }

  std::optional<RequestStatus> refuse(const Key& key, const kube::Response& response) {
    if (!is_refusal(response)) return std::nullopt;
    Setback& setback = setbacks_[key];
    setback.refused_at = present();
    if (!setback.refusal) {
      setback.refusal = {RequestStatus::State::kRefused,
                         std::chrono::floor<std::chrono::seconds>(setback.refused_at)};
    }
    setback.refusal->message = response.status == 404
                                   ? "the API server has no ProvisioningRequest of version v1"
                                   : response.describe();
    return setback.refusal;
  }

  // Lists them when a request has come or gone, and else only now and then.
  bool sync_templates(const Wanted& wanted) {
    std::set<Key> keys;
    for (const auto& [key, request] : wanted) keys.insert(key);
    if (swept_for_ == keys && present() < swept_at_ + kSweepPause) return true;
    swept_for_.reset();
    swept_at_ = present();
    const ApiCalls::Reply list = api_.list_own("/api/v1/podtemplates");
    bool is_done = list.ok() || is_refusal(list.response);
    std::map<Key, size_t> counts;
    for (const nlohmann::json& object : list.object.value("items", nlohmann::json::array())) {
      const Key request(key_of(object).first, request_of_template(object));
      ++counts[request];
      if (!wanted.contains(request))
        is_done = remove("/api/v1", "podtemplates", key_of(object)) && is_done;
    }
    for (const auto& [key, request] : wanted) {
      if (list.ok() && counts[key] < request->sets.size() && !setbacks_[key].refusal)
        make_templates(*request, RequestName(*request, api_.manager));
    }
    if (is_done) swept_for_ = std::move(keys);
    return is_done;
  }

  // Returns whether there is no need to try again.
  bool annotate(const std::string& uid, const MarkedPod& pod, bool is_set) const {
    nlohmann::json metadata = {{"uid", uid}};
    nlohmann::json& annotations = metadata["annotations"];
    annotations[std::string(kConsumesRequest)] =
        is_set ? nlohmann::json(pod.request.second) : nlohmann::json();
    annotations["autoscaling.x-k8s.io/provisioning-class-name"] =
        is_set ? nlohmann::json(options_.settings.name) : nlohmann::json();
    const ApiCalls::Reply reply =
        api_.call("PATCH", path_in("/api/v1", pod.request.first, "pods", pod.name) + "/status",
                  {{"metadata", metadata}});
    return reply.ok() || is_refusal(reply.response);
  }

  void mark_pods(const Key& key, const NodeRequest& request) {
    for (const auto& [uid, name] : request.pods) {
      const auto known = marked_.find(uid);
      if (known != marked_.end() && known->second.request == key) continue;
      if (!annotate(uid, {name, key}, true)) return;
      marked_[uid] = {name, key};
    }
  }

  // An autoscaler passes over a pod that names a request, also one that is gone.
  bool unmark_pods(const Wanted& wanted) {
    std::erase_if(marked_, [&](const auto& entry) {
      const auto request = wanted.find(entry.second.request);
      return (request == wanted.end() || !request->second->pods.contains(entry.first)) &&
             annotate(entry.first, entry.second, false);
    });
    return marked_.empty();
  }

  void tell(Statuses statuses) {
    for (const auto& [id, status] : told_) {
      if (!statuses.contains(id)) options_.tell({RequestStatus::kKind, id});
    }
    for (const auto& [id, status] : statuses) {
      if (!told_.contains(id) || told_[id] != status) options_.tell(ObjectChange::of(id, status));
    }
    told_ = std::move(statuses);
  }

  Options options_;
  ApiCalls api_;
  NodeGuard guard_{api_};
  Statuses told_;
  std::map<Key, Setback> setbacks_;
  std::map<std::string, MarkedPod> marked_;  // By uid.
  std::optional<std::set<Key>> swept_for_;
  Time swept_at_;
  bool is_clean_ = false;  // Nothing is left of any request.
};

Provisioner::Provisioner(kube::Client& client, Options options)
    : worker_(std::make_unique<Worker>(client, std::move(options))),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Provisioner::~Provisioner() {
  thread_.request_stop();
  thread_.join();
  guarded([this] { worker_->end(); });
}

void Provisioner::want(std::shared_ptr<const NodeDemand> demand) {
  const std::lock_guard lock(mutex_);
  demand_ = std::move(demand);
  changed_.notify_one();
}

void Provisioner::run(const std::stop_token& stop) {
  guarded([&] { worker_->begin(stop); });
  worker_->ready();
  std::shared_ptr<const NodeDemand> demand;
  for (bool is_idle = true; !stop.stop_requested();) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, is_idle ? kIdlePause : kPollPause,
                      [&] { return demand_ != demand; });
    demand = demand_;
    lock.unlock();
    if (demand && !stop.stop_requested()) {
      is_idle = false;
      guarded([&] { is_idle = worker_->sync(*demand); });
    }
    // Holds can change with every cycle.
    kube::sleep_for(std::chrono::milliseconds(200), stop);
  }
}

}  // namespace platoon
