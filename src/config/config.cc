#include "config/config.h"

#include <algorithm>

#include "codec/json_text.h"
#include "config/policy_reader.h"
#include "config/profile_reader.h"
#include "plugins/binpack/least_fragmented.h"

namespace platoon {
namespace {

constexpr std::string_view kKind = "KubeSchedulerConfiguration";

LeaderElection read_leader_election(const Field& field) {
  LeaderElection result;
  result.enabled = field["leaderElect"].flag(result.enabled);
  field["resourceLock"].one_of({"leases"});
  for (auto [key, value] :
       {std::pair("resourceNamespace", &result.ns), {"resourceName", &result.name}}) {
    if (std::string text = field[key].text(); !text.empty()) *value = std::move(text);
  }
  for (auto [key, value] : {std::pair("leaseDuration", &result.lease_duration),
                            {"renewDeadline", &result.renew_deadline},
                            {"retryPeriod", &result.retry_period}}) {
    if (const Duration given = field[key].duration({}); given > Duration::zero()) *value = given;
  }
  if (result.lease_duration <= result.renew_deadline ||
      result.renew_deadline * 10 <= result.retry_period * 12) {
    field.refuse("needs leaseDuration above renewDeadline, and that above 1.2 times retryPeriod");
  }
  if (result.name == "kube-scheduler" && result.ns == "kube-system") {
    field["resourceName"].warn(
        "this is the default scheduler's Lease, so only one of the two will run");
  }
  return result;
}

ClientConnection read_client(const Field& field) {
  ClientConnection result{.kubeconfig = field["kubeconfig"].text()};
  if (const double qps = field["qps"].number(0); qps != 0) result.qps = qps;
  if (const int64_t burst = field["burst"].integer(0, 0, 1'000'000'000); burst != 0) {
    result.burst = static_cast<int>(burst);
  }
  for (const char* key : {"contentType", "acceptContentTypes"}) {
    field[key].has_no_effect("platoon asks for protobuf wherever there is any");
  }
  return result;
}

// One that only scores, or may be ignored, sets no hard constraint.
std::vector<Extender> read_extenders(const Field& list) {
  std::vector<Extender> extenders;
  for (const Field& item : list.items()) {
    item.raw();
    if ((item["filterVerb"].text().empty() && item["bindVerb"].text().empty()) ||
        item["ignorable"].flag(false)) {
      item.has_no_effect("platoon calls no extenders");
      continue;
    }
    item.warn(
        "platoon calls no extenders, so the pods that this one handles will wait as Unsupported");
    Extender& extender = extenders.emplace_back();
    for (const Field& resource : item["managedResources"].items())
      extender.resources.push_back(resource["name"].required_text());
  }
  return extenders;
}

SchedulerOptions read_scheduler(const Field& root, const Registry& registry) {
  SchedulerOptions options{.has_queues = false};
  add_vendor_plugins(options.common);
  const std::vector<Field> entries = root["profiles"].items();
  for (const Field& entry : entries.empty() ? std::vector{root.absent()} : entries) {
    const Field field = entry["schedulerName"];
    const std::string name = entries.size() > 1 ? field.required_text() : field.text("platoon");
    if (std::ranges::count(options.profiles, name, &Profile::scheduler_name) > 0) {
      field.refuse("another profile has the name " + quote_text(name));
    }
    Profile profile = read_profile(entry, registry, options);
    profile.scheduler_name = name;
    options.profiles.push_back(std::move(profile));
  }
  options.extenders = read_extenders(root["extenders"]);
  read_evictions(root["evictions"], options.policy);
  if (const Field names = root["gpuResources"]) options.gpu_resources = names.texts();
  LeastFragmented::connect(options);
  options.initial_backoff = root["podInitialBackoffSeconds"].seconds(options.initial_backoff);
  options.max_backoff = root["podMaxBackoffSeconds"].seconds(options.max_backoff);
  if (options.initial_backoff == Duration::zero() ||
      options.max_backoff < options.initial_backoff) {
    root["podInitialBackoffSeconds"].refuse("must be above 0, and not above podMaxBackoffSeconds");
  }
  return options;
}

DocValue without_credentials(DocValue value) {
  std::erase_if(value.children, [](const DocValue& one) { return one.key == "tlsConfig"; });
  for (DocValue& child : value.children) child = without_credentials(std::move(child));
  return value;
}

Result<Config> read_config(const DocValue& document, const std::string& name,
                           const Registry& registry) {
  Findings findings{name};
  const Field root(findings, &document, &document, "");
  for (auto [key, value] : {std::pair<const char*, std::string_view>("kind", kKind),
                            {"apiVersion", "kubescheduler.config.k8s.io/v1"}}) {
    root[key].required_text();
    root[key].one_of({value});
  }
  Config config{read_scheduler(root, registry), read_leader_election(root["leaderElection"]),
                read_client(root["clientConnection"])};
  config.writes_volcano_status = root["writeVolcanoStatus"].flag(false);
  root["percentageOfNodesToScore"].has_no_effect("platoon always finds the best of all nodes");
  root["parallelism"].has_no_effect("one thread decides");
  root["delayCacheUntilActive"].has_no_effect("a standby keeps its cache warm");
  for (const char* key : {"enableProfiling", "enableContentionProfiling"}) {
    root[key].has_no_effect("there is no profiler to enable");
  }

  root.refuse_unread();
  if (findings.error) return fail(*findings.error);
  config.warnings = std::move(findings.warnings);
  config.text = json_text(without_credentials(document));
  return config;
}

// The configuration may stand among other manifests, or inside a ConfigMap.
Result<Config> find_config(const std::vector<DocValue>& documents, const std::string& name,
                           const Registry& registry) {
  if (documents.empty()) return fail(name + ": the file is empty");
  std::vector<const DocValue*> found;
  for (const DocValue& document : documents) {
    const DocValue* data =
        document.text_of("kind") == "ConfigMap" ? document.find("data") : nullptr;
    if (document.text_of("kind") == kKind) found.push_back(&document);
    if (data == nullptr) continue;
    for (const DocValue& entry : data->children) {
      if (entry.text.find(kKind) != std::string::npos) found.push_back(&entry);
    }
  }
  if (found.size() > 1)
    return fail(place_in(name, *found[1]) + ": the file has a second configuration");
  const DocValue& only = found.empty() ? documents.front() : *found.front();
  if (found.empty() || only.is_map()) return read_config(only, name, registry);
  return parse_documents(only.text, name, only.text_line).and_then([&](const auto& inner) {
    return find_config(inner, name, registry);
  });
}

}  // namespace

Result<Config> load_config(const std::string& path, const Registry& registry) {
  if (path.empty()) return parse_config(default_config_text(), registry);
  return read_documents(path).and_then(
      [&](const auto& documents) { return find_config(documents, input_name(path), registry); });
}

Result<Config> parse_config(std::string_view text, const Registry& registry) {
  return parse_documents(text, "config").and_then([&](const auto& documents) {
    return find_config(documents, "config", registry);
  });
}

std::string_view default_config_text() {
  return R"(apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection:
  leaderElect: true
  resourceNamespace: kube-system
  resourceName: platoon
  leaseDuration: 15s
  renewDeadline: 10s
  retryPeriod: 2s
clientConnection:
  qps: 2000  # A negative number lifts the limit.
  burst: 4000
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 10
evictions:
  enabled: true
  perMinute: 600
writeVolcanoStatus: false
profiles:
  - schedulerName: platoon
    pluginConfig:
      - name: Gang
        args:
          permitWaitingTimeSeconds: 300
          repairTimeoutSeconds: 300
          reserveAfterSeconds: 600  # 0: no reservations.
          reservationLapseSeconds: 21600
      - name: DefaultPreemption
        args:
          minRuntimeSeconds: 0
          victims: Own  # Or All, for the pods of other schedulers too.
      - name: Queues
        args:
          halfLife: 7d  # Of past use.
          reclaimPatienceSeconds: 3600
          idleBudgetPercent: 1.5
          maxEvictionNotice: 5m
          maxMovesPerDay: 3  # Of one job.
          queues: []
      - name: NodeHealth
        args:
          extraSignals: []  # Before the known ones, which `signals` would replace.
          maxExcludedPercent: 20
          evacuateAfterSeconds: 120
      - name: Provisioning
        args:
          className: ""  # That of the ProvisioningRequests. None: it makes none.
          parameters: {}
      - name: BinPack
        args:
          scoringStrategy:
            type: MostAllocated  # Or LeastFragmented, LeastAllocated, RequestedToCapacityRatio.
            resources:
              - {name: nvidia.com/gpu, weight: 10}
              - {name: "*", weight: 10}  # Every other extended resource.
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
      - name: Topology
        args:
          levels: []  # Node labels, widest first. None: those of the cloud provider.
)";
}

}  // namespace platoon
