#include "live/differential/generator.h"

namespace platoon::test {
namespace {

using Json = nlohmann::json;

const std::string kZone = "topology.kubernetes.io/zone";
const std::string kHost = "kubernetes.io/hostname";
const std::string kHard = "requiredDuringSchedulingIgnoredDuringExecution";
const std::string kSoft = "preferredDuringSchedulingIgnoredDuringExecution";
const std::string kStorage = "/apis/storage.k8s.io/v1/";
const std::string kDriver = "disk.example.com";
const std::string kPriorities = "/apis/scheduling.k8s.io/v1/priorityclasses";
const std::string kRuntimes = "/apis/node.k8s.io/v1/runtimeclasses";
// No probe is in this namespace.
const std::string kNominees = "kube-public";
constexpr int kBoundClaims = 6;
constexpr int kOpenClaims = 6;

Json list(const Json& item) { return Json::array({item}); }
Json named(const std::string& name) { return {{"metadata", {{"name", name}}}}; }
Json in(const std::string& key, const std::string& value) {
  return {{"key", key}, {"operator", "In"}, {"values", list(value)}};
}
Json affinity_to(const Json& requirement) {
  return {{"required", {{"nodeSelectorTerms", list({{"matchExpressions", list(requirement)}})}}}};
}
std::string in_namespace(const std::string& ns, const std::string& plural) {
  return "/api/v1/namespaces/" + ns + '/' + plural;
}

}  // namespace

Generator::Generator(LiveCluster& cluster, int seed, bool has_gates)
    : cluster_(cluster),
      dice_(seed),
      namespaces_{cluster.ns(), cluster.ns(), "default"},
      has_resizes_(has_gates || minor_ >= 33) {
  for (const std::string& ns : namespaces_) {
    cluster_.call("PATCH", "/api/v1/namespaces/" + ns,
                  Json{{"metadata", {{"labels", {{"team", dice_.pick({"a", "b"})}}}}}}.dump());
  }
  for (int i = 1; i <= kNodes; ++i) add_node('n' + std::to_string(i));
  add_storage();
  Json runtime = named("sandbox");
  runtime.update({{"handler", "sandbox"},
                  {"overhead", {{"podFixed", {{"cpu", "1500m"}, {"memory", "3Gi"}}}}}});
  post(kRuntimes, runtime);
  for (const auto& [name, value] : {std::pair("low", -1), {"high", 1}}) {
    Json priority = named(name);
    priority["value"] = value;
    post(kPriorities, priority);
  }
  // Admission reads classes from a cache.
  const kube::Request dry_run{"POST", cluster_.pods_path() + "?dryRun=All",
                              R"({"metadata": {"name": "p"}, "spec": {"runtimeClassName": "sandbox",
      "priorityClassName": "high", "containers": [{"name": "c", "image": "i"}]}})",
                              kube::kJson};
  if (!eventually([&] { return cluster_.plane().client().send(dry_run).ok(); }))
    throw std::runtime_error("admission does not know the classes");
  for (int i = dice_.roll(4, 16); i > 0; --i) add_running_pod("running-" + std::to_string(i));
  for (int i = dice_.pick({0, 0, 3, 6}); i > 0; --i)
    add_nominee("probe-nominee-" + std::to_string(i));
}

Generator::~Generator() {
  std::vector<std::string> paths = {"/api/v1/nodes",
                                    "/api/v1/persistentvolumes",
                                    kRuntimes,
                                    kPriorities + "/low",
                                    kPriorities + "/high",
                                    in_namespace(kNominees, "pods?gracePeriodSeconds=0")};
  for (const char* plural : {"storageclasses", "csinodes", "csidrivers", "volumeattachments",
                             "namespaces/default/csistoragecapacities"}) {
    paths.push_back(kStorage + plural);
  }
  for (const std::string& ns : namespaces_) {
    paths.push_back(in_namespace(ns, "pods?gracePeriodSeconds=0"));
    paths.push_back(in_namespace(ns, "persistentvolumeclaims"));
  }
  for (const std::string& path : paths)
    std::ignore = cluster_.plane().client().send({"DELETE", path});
}

Json Generator::post(const std::string& path, const Json& object) {
  return Json::parse(cluster_.call("POST", path, object.dump()));
}

void Generator::add_node(const std::string& name) {
  Json node = {{"status",
                {{"capacity",
                  {{"cpu", dice_.pick({8, 16, 32})},
                   {"memory", dice_.pick({"32Gi", "64Gi"})},
                   {"ephemeral-storage", dice_.pick({"10G", "100G"})},
                   {"hugepages-2Mi", dice_.pick({"0", "1Gi", "4Gi"})},
                   {"pods", dice_.pick({3, 110, 110, 110})}}}}}};
  Json& labels = node["metadata"]["labels"] = {{"size", std::to_string(dice_.roll(1, 4))}};
  if (dice_.chance(90)) labels[kZone] = zone();
  if (dice_.chance(80)) labels["rack"] = dice_.pick({"r1", "r2", "r3", "r4", ""});
  if (dice_.chance(4)) labels[kHost] = "twin";
  if (dice_.chance(5)) node["spec"]["unschedulable"] = true;
  for (const char* key : {"spot", "repair"}) {
    if (dice_.chance(15)) {
      node["spec"]["taints"].push_back(
          {{"key", key},
           {"value", dice_.pick({"x", "y"})},
           {"effect",
            dice_.pick({"NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule"})}});
    }
  }
  if (dice_.chance(40))
    node["status"]["images"].push_back(
        {{"names", list("train:latest")}, {"sizeBytes", 1'500'000'000}});
  if (dice_.chance(40))
    node["status"]["images"].push_back({{"names", list("serve:1")}, {"sizeBytes", 400'000'000}});
  cluster_.add_node(name, dice_.pick({0, 4, 8, 8, 8}), node.dump());

  if (!dice_.chance(70)) return;
  Json csi_node = named(name);
  csi_node["spec"]["drivers"] =
      list({{"name", kDriver}, {"nodeID", name}, {"allocatable", {{"count", dice_.roll(1, 3)}}}});
  csi_node["metadata"]["annotations"]["storage.alpha.kubernetes.io/migrated-plugins"] =
      "kubernetes.io/aws-ebs,kubernetes.io/azure-disk,kubernetes.io/gce-pd";
  for (const char* driver : {"ebs.csi.aws.com", "disk.csi.azure.com", "pd.csi.storage.gke.io"}) {
    csi_node["spec"]["drivers"].push_back(
        {{"name", driver}, {"nodeID", name}, {"allocatable", {{"count", dice_.roll(1, 2)}}}});
  }
  post(kStorage + "csinodes", csi_node);
}

void Generator::add_volume(const std::string& name, Json spec, const std::string& phase) {
  Json volume = named(name);
  // No two have one size: upstream's choice among those is arbitrary, and could change a verdict.
  spec["capacity"]["storage"] =
      std::to_string(dice_.pick({5'000, 10'000, 20'000}) + name.back()) + "Mi";
  spec["csi"] = {{"driver", kDriver}, {"volumeHandle", name}};
  if (dice_.chance(60))
    spec["nodeAffinity"] = affinity_to(dice_.chance(60) ? in(kZone, zone()) : in(kHost, node()));
  if (dice_.chance(20))
    volume["metadata"]["labels"]
          [dice_.pick<std::string>({kZone, "failure-domain.beta.kubernetes.io/zone"})] =
              dice_.pick({"z1", "z2__z3"});
  if (dice_.chance(50)) volume["metadata"]["labels"]["tier"] = "fast";
  if (minor_ >= 31 && dice_.chance(15)) spec["volumeAttributesClassName"] = "gold";
  volume["spec"] = std::move(spec);
  post("/api/v1/persistentvolumes", volume);
  cluster_.call("PATCH", "/api/v1/persistentvolumes/" + name + "/status",
                Json{{"status", {{"phase", phase}}}}.dump());
}

Json Generator::claim_spec(const std::string& storage_class) {
  Json spec = {{"storageClassName", storage_class},
               {"accessModes", list(dice_.pick({"ReadWriteOnce", "ReadWriteOnce", "ReadWriteOnce",
                                                "ReadWriteMany", "ReadWriteOncePod"}))},
               {"resources", {{"requests", {{"storage", dice_.pick({"1Gi", "8Gi", "15Gi"})}}}}}};
  if (dice_.chance(15)) spec["selector"]["matchLabels"]["tier"] = "fast";
  if (dice_.chance(5)) spec["volumeMode"] = "Block";
  // kube-scheduler compares it from 1.31.
  if (minor_ >= 31 && dice_.chance(10)) spec["volumeAttributesClassName"] = "gold";
  return spec;
}

void Generator::add_storage() {
  Json local = named("static");
  local.update({{"provisioner", "kubernetes.io/no-provisioner"},
                {"volumeBindingMode", "WaitForFirstConsumer"}});
  post(kStorage + "storageclasses", local);
  Json dynamic = named("dynamic");
  dynamic.update({{"provisioner", kDriver},
                  {"volumeBindingMode", dice_.chance(90) ? "WaitForFirstConsumer" : "Immediate"}});
  if (dice_.chance(40))
    dynamic["allowedTopologies"] = list(
        {{"matchLabelExpressions", list({{"key", kZone}, {"values", Json::array({"z1", "z2"})}})}});
  post(kStorage + "storageclasses", dynamic);
  Json driver = named(kDriver);
  driver["spec"]["storageCapacity"] = dice_.chance(50);
  post(kStorage + "csidrivers", driver);
  for (const char* name : {"z1", "z2", "z3"}) {
    Json capacity = named(name);
    capacity.update(
        {{"storageClassName", "dynamic"}, {"capacity", dice_.pick({"5Gi", "10Gi", "1Ti"})}});
    if (dice_.chance(90)) capacity["nodeTopology"]["matchLabels"][kZone] = name;
    if (dice_.chance(30)) capacity["maximumVolumeSize"] = "8Gi";
    post(kStorage + "namespaces/default/csistoragecapacities", capacity);
  }

  const std::string claims = in_namespace(cluster_.ns(), "persistentvolumeclaims");
  for (int i = 0; i < kBoundClaims; ++i) {
    const std::string name = "bound-" + std::to_string(i);
    Json claim = named(name);
    claim["spec"] = claim_spec("dynamic");
    claim["spec"]["volumeName"] = name;
    if (dice_.chance(95))
      claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes";
    post(claims, claim);
    if (dice_.chance(4)) continue;
    add_volume(name,
               {{"accessModes", claim["spec"]["accessModes"]},
                {"claimRef", {{"namespace", cluster_.ns()}, {"name", name}}}},
               "Bound");
    // kube-scheduler counts these from 1.32.
    if (!dice_.chance(25) || minor_ < 32) continue;
    Json attachment = named(name);
    attachment["spec"] = {
        {"attacher", kDriver}, {"nodeName", node()}, {"source", {{"persistentVolumeName", name}}}};
    post(kStorage + "volumeattachments", attachment);
  }
  for (int i = 0; i < kOpenClaims; ++i) {
    const std::string name = "open-" + std::to_string(i);
    Json claim = named(name);
    claim["spec"] = claim_spec(dice_.pick({"static", "dynamic"}));
    if (dice_.chance(10))
      claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"] = node();
    post(claims, claim);
    Json spec = {{"storageClassName", dice_.pick({"static", "static", "dynamic"})},
                 {"accessModes",
                  Json::array({"ReadWriteOnce", dice_.pick({"ReadWriteMany", "ReadOnlyMany"})})}};
    if (dice_.chance(15))
      spec.update({{"claimRef", {{"namespace", cluster_.ns()}, {"name", name}}},
                   {"accessModes", claim["spec"]["accessModes"]}});

    add_volume("free-" + std::to_string(i), spec, dice_.chance(90) ? "Available" : "Released");
  }
}

Json Generator::pod_selector() {
  const int roll = dice_.roll(0, 19);
  const std::string app = dice_.pick({"a", "b", "c"});
  if (roll == 0) return nullptr;
  if (roll == 1) return Json::object();
  if (roll < 14) return {{"matchLabels", {{"app", app}}}};
  if (roll < 17)
    return {{"matchExpressions", list({{"key", "app"},
                                       {"operator", dice_.pick({"In", "NotIn"})},
                                       {"values", Json::array({app, "d"})}})}};
  return {{"matchExpressions",
           list({{"key", "run"}, {"operator", dice_.pick({"Exists", "DoesNotExist"})}})}};
}

Json Generator::node_term() {
  const int roll = dice_.roll(0, 9);
  if (roll == 0)
    return {{"matchFields", list({{"key", "metadata.name"},
                                  {"operator", dice_.pick({"In", "NotIn"})},
                                  {"values", list(node())}})}};
  Json requirement = {{"key", kZone},
                      {"operator", dice_.pick({"In", "NotIn"})},
                      {"values", Json::array({zone(), zone()})}};
  if (roll < 3)
    requirement = {{"key", "size"},
                   {"operator", dice_.pick({"Gt", "Lt"})},
                   {"values", list(dice_.pick({"2", "3"}))}};
  if (roll == 3)
    requirement = {{"key", "rack"}, {"operator", dice_.pick({"Exists", "DoesNotExist"})}};
  return {{"matchExpressions", list(requirement)}};
}

Json Generator::pod_term(bool is_running) {
  Json term = {{"labelSelector", pod_selector()},
               {"topologyKey", dice_.pick<std::string>({kHost, kHost, kZone, "rack"})}};
  if (dice_.chance(15)) term["namespaces"] = list(dice_.pick(namespaces_));
  if (dice_.chance(10)) term["namespaceSelector"] = Json::object();
  // In the terms of the pod that it is placing, kube-scheduler 1.34 lets NotIn match every
  // namespace, unlike earlier releases and the API's definition.
  if (dice_.chance(20)) {
    const char* op = is_running || minor_ < 34 ? dice_.pick({"In", "NotIn"}) : "In";
    term["namespaceSelector"]["matchExpressions"] =
        list({{"key", "team"}, {"operator", op}, {"values", list("a")}});
  }
  if (term["labelSelector"].contains("matchLabels") && dice_.chance(15))
    term[dice_.pick({"matchLabelKeys", "mismatchLabelKeys"})] = list("run");
  return term;
}

Json Generator::pod_affinity(bool is_running) {
  const int chance = is_running ? 12 : 18;
  Json affinity = Json::object();
  while (dice_.chance(chance)) affinity[kHard].push_back(pod_term(is_running));
  while (dice_.chance(chance))
    affinity[kSoft].push_back(
        {{"weight", dice_.roll(1, 100)}, {"podAffinityTerm", pod_term(is_running)}});
  return affinity;
}

Json Generator::spread(const std::string& key, const std::string& when) {
  Json constraint = {{"topologyKey", key},
                     {"whenUnsatisfiable", when},
                     {"maxSkew", dice_.pick({1, 1, 2})},
                     {"labelSelector", pod_selector()}};
  if (when == "DoNotSchedule" && dice_.chance(20)) constraint["minDomains"] = dice_.roll(2, 5);
  for (const char* policy : {"nodeAffinityPolicy", "nodeTaintsPolicy"}) {
    if (dice_.chance(50)) constraint[policy] = dice_.pick({"Honor", "Ignore"});
  }
  if (constraint["labelSelector"].contains("matchLabels") && dice_.chance(20))
    constraint["matchLabelKeys"] = list("run");
  return constraint;
}

Json Generator::resources() {
  Json result = Json::object();
  if (dice_.chance(70)) result["requests"]["cpu"] = dice_.pick({"250m", "1", "2", "5"});
  if (dice_.chance(60)) result["requests"]["memory"] = dice_.pick({"500M", "4Gi", "12Gi"});
  if (dice_.chance(20)) result["limits"]["nvidia.com/gpu"] = dice_.pick({1, 2, 4});
  if (dice_.chance(8)) result["requests"]["ephemeral-storage"] = dice_.pick({"4G", "9Gi"});
  if (result["requests"].contains("memory") && dice_.chance(8))
    result["limits"]["hugepages-2Mi"] = dice_.pick({"512Mi", "2Gi"});
  return result;
}

Json Generator::ports() {
  return list({{"containerPort", 80},
               {"hostPort", 80},
               {"protocol", dice_.pick({"TCP", "UDP"})},
               {"hostIP", dice_.pick({"", "127.0.0.1", "127.0.0.2"})}});
}

Json Generator::inline_disk() {
  const std::string name = dice_.pick({"a", "b", "c"});
  const bool is_read_only = dice_.chance(50);
  return dice_.pick<Json>(
      {{{"iscsi",
         {{"targetPortal", "portal:3260"},
          {"iqn", "iqn.2001-04.com.example:disk"},
          {"lun", 0},
          {"readOnly", is_read_only}}}},
       {{"rbd",
         {{"monitors", list(dice_.pick({"m1", "m2"}))},
          {"image", "a"},
          {"readOnly", is_read_only}}}},
       {{"gcePersistentDisk", {{"pdName", name}, {"readOnly", is_read_only}}}},
       {{"awsElasticBlockStore", {{"volumeID", "vol-" + name}, {"readOnly", is_read_only}}}},
       {{"azureDisk",
         {{"diskName", name},
          {"diskURI", "/subscriptions/s/disks/" + name},
          {"kind", "Managed"}}}}});
}

Json Generator::volumes(bool may_be_open) {
  Json all = Json::array();
  while (all.size() < 3 && dice_.chance(35)) {
    Json volume = {{"name", 'v' + std::to_string(all.size())}};
    const int roll = dice_.roll(-3, may_be_open ? 19 : 10);
    if (roll < 2) {
      volume.update(inline_disk());
    } else if (roll < 11) {
      volume["persistentVolumeClaim"]["claimName"] =
          "bound-" + std::to_string(dice_.roll(0, kBoundClaims - 1));
    } else if (roll < 18) {
      // Each place has claims of its own, since upstream would match a repeated one twice.
      volume["persistentVolumeClaim"]["claimName"] =
          "open-" + std::to_string(2 * all.size() + dice_.roll(0, 1));
    } else {
      volume["ephemeral"]["volumeClaimTemplate"]["spec"] = claim_spec("dynamic");
    }
    all.push_back(volume);
  }
  return all;
}

Json Generator::pod(bool is_running) {
  Json metadata = {{"namespace", dice_.pick(namespaces_)},
                   {"labels", {{"app", dice_.pick({"a", "b", "c"})}}}};
  if (dice_.chance(50)) metadata["labels"]["run"] = dice_.pick({"1", "2"});
  Json container = {{"name", "main"},
                    {"image", dice_.pick({"train", "serve:1", "other"})},
                    {"resources", resources()}};
  if (dice_.chance(15)) container["ports"] = ports();
  Json spec = {
      {"containers", list(container)},
      {"affinity",
       {{"podAffinity", pod_affinity(is_running)}, {"podAntiAffinity", pod_affinity(is_running)}}}};
  for (const char* name : {"first", "second"}) {
    if (!dice_.chance(12)) continue;
    spec["initContainers"].push_back(
        {{"name", name}, {"image", "serve:1"}, {"resources", resources()}});
    if (dice_.chance(50)) spec["initContainers"].back()["restartPolicy"] = "Always";
    // kube-scheduler reads a sidecar's from 1.34.
    if (minor_ >= 34 && dice_.chance(40)) spec["initContainers"].back()["ports"] = ports();
  }
  if (dice_.chance(6)) spec["resources"]["requests"]["cpu"] = "15";
  if (dice_.chance(4)) spec["resources"]["requests"]["memory"] = "36Gi";
  if (dice_.chance(8)) spec["runtimeClassName"] = "sandbox";
  if (dice_.chance(20)) spec["priorityClassName"] = dice_.pick({"low", "high"});
  return {{"metadata", metadata}, {"spec", spec}};
}

void Generator::add_running_pod(const std::string& name) {
  Json object = pod(true);
  const std::string ns = object["metadata"]["namespace"];
  object["spec"]["nodeName"] = node();
  for (const Json& container : object["spec"].value("initContainers", Json::array())) {
    if (container.contains("restartPolicy"))
      with_sidecars_.insert(object["spec"]["nodeName"].get<std::string>());
  }
  if (ns == cluster_.ns()) object["spec"]["volumes"] = volumes(false);
  create(object, name);
  const std::string path = in_namespace(ns, "pods/") + name;
  const int roll = dice_.roll(0, 19);
  if (roll < 2) cluster_.call("DELETE", path);
  if (roll == 2) cluster_.call("PATCH", path + "/status", R"({"status": {"phase": "Succeeded"}})");
  if (has_resizes_ && roll >= 3 && roll <= 7) resize(path, object["spec"]);
}

// Leaves a pod in the middle of a resize.
void Generator::resize(const std::string& path, const Json& spec) {
  const auto status_of = [&](const Json& container) {
    const Json allocated = {{"cpu", dice_.pick({"100m", "6"})}};
    // Before 1.33 kube-scheduler reads only one of the two.
    const Json actual = minor_ < 33 ? allocated : Json{{"cpu", dice_.pick({"100m", "4"})}};
    return list({{"name", container["name"]},
                 {"allocatedResources", allocated},
                 {"resources", {{"requests", actual}}}});
  };
  Json status = {{"containerStatuses", status_of(spec["containers"][0])}};
  for (const Json& container : spec.value("initContainers", Json::array())) {
    if (minor_ >= 33 && container.contains("restartPolicy"))
      status["initContainerStatuses"] = status_of(container);
  }
  const std::string reason = dice_.pick({"Infeasible", "Deferred"});
  if (minor_ < 33) {
    status["resize"] = reason;
  } else {
    status["conditions"] =
        list({{"type", "PodResizePending"}, {"status", "True"}, {"reason", reason}});
  }
  cluster_.call("PATCH", path + "/status", Json{{"status", status}}.dump());
}

// By its name the witness keeps it waiting. To platoon it is another scheduler's.
void Generator::add_nominee(const std::string& name) {
  Json object = pod(false);
  object["metadata"]["namespace"] = kNominees;
  object["spec"].erase("affinity");
  create(object, name);
  cluster_.call("PATCH", in_namespace(kNominees, "pods/") + name + "/status",
                Json{{"status", {{"nominatedNodeName", node()}}}}.dump());
  has_nominees_ = true;
}

Json Generator::probe(bool may_bind_volumes) {
  Json object = pod(false);
  Json& spec = object["spec"];
  if (object["metadata"]["namespace"] == cluster_.ns() || dice_.chance(5))
    spec["volumes"] = volumes(may_bind_volumes);
  if (dice_.chance(8)) spec["nodeSelector"][kZone] = zone();
  Json& affinity = spec["affinity"]["nodeAffinity"];
  while (dice_.chance(15)) affinity[kHard]["nodeSelectorTerms"].push_back(node_term());
  while (dice_.chance(30))
    affinity[kSoft].push_back({{"weight", dice_.roll(1, 100)}, {"preference", node_term()}});
  if (dice_.chance(30))
    spec["tolerations"].push_back(
        {{"key", dice_.pick({"spot", "repair", ""})}, {"operator", "Exists"}});
  if (dice_.chance(20))
    spec["tolerations"].push_back({{"key", "spot"},
                                   {"value", "x"},
                                   {"effect", dice_.pick({"", "NoSchedule", "PreferNoSchedule"})}});
  if (dice_.chance(10))
    spec["tolerations"].push_back(
        {{"key", "node.kubernetes.io/unschedulable"}, {"operator", "Exists"}});
  for (const std::string& key : {kHost, kZone, std::string("rack")}) {
    for (const char* when : {"DoNotSchedule", "ScheduleAnyway"}) {
      if (dice_.chance(14)) spec["topologySpreadConstraints"].push_back(spread(key, when));
    }
  }
  return object;
}

Json Generator::chooser() {
  Json object = probe(false);
  while (leeway(object).may_accept) object = probe(false);
  // kube-scheduler 1.34 leaves these out of the score of the pod that it is placing.
  object["spec"].erase("resources");
  if (minor_ >= 33) return object;
  // Earlier ones score no images of init containers, and balance pods that ask for nothing.
  object["spec"].erase("initContainers");
  object["spec"]["containers"][0]["resources"]["requests"].emplace("cpu", "250m");
  return object;
}

// platoon keeps a nominee's room, and does not test other pods' anti-affinity against it.
Leeway Generator::leeway(const Json& probe) const {
  const Json terms = probe["spec"]["affinity"]["podAntiAffinity"].value(kHard, Json::array());
  return {.may_accept = has_nominees_ && std::ranges::any_of(terms, [](const Json& term) {
                          return term.contains("namespaceSelector");
                        })};
}

Json Generator::pinned(Json pod, const std::string& node) {
  Json& terms = pod["spec"]["affinity"]["nodeAffinity"][kHard]["nodeSelectorTerms"];
  if (terms.empty()) terms = list(Json::object());
  for (Json& term : terms) term["matchFields"].push_back(in("metadata.name", node));
  return pod;
}

std::string Generator::create(Json pod, const std::string& name) {
  const std::string ns = pod["metadata"]["namespace"];
  pod["metadata"]["name"] = name;
  std::string uid = post(in_namespace(ns, "pods"), pod)["metadata"]["uid"];
  for (Json& volume : pod["spec"]["volumes"]) {
    if (!volume.contains("ephemeral")) continue;
    Json claim = named(name + '-' + volume["name"].get<std::string>());
    claim["metadata"]["ownerReferences"] = list({{"apiVersion", "v1"},
                                                 {"kind", "Pod"},
                                                 {"name", name},
                                                 {"uid", uid},
                                                 {"controller", true}});
    claim["spec"] = volume["ephemeral"]["volumeClaimTemplate"]["spec"];
    post(in_namespace(ns, "persistentvolumeclaims"), claim);
  }
  return uid;
}

}  // namespace platoon::test
