// The Spark operator with its webhook, and Spark's own driver, which makes the executors.

#include <algorithm>

#include <fmt/core.h>

#include "snapshot/expanders.h"
#include "snapshot/spark_conf.h"

namespace platoon {
namespace {

using api::manifest::SparkApplication;

constexpr const char* kSparkApp = "sparkoperator.k8s.io/app-name";

// What the webhook copies from the role's fields.
void apply_spark_role(const SparkApplication::Spec& app, const SparkApplication::Role& role,
                      api::PodSpec& spec) {
  api::PodSpec stated = role.inlined();
  overlay(*spec.mutable_node_selector(), stated.node_selector());
  stated.clear_node_selector();
  if (stated.has_affinity()) spec.clear_affinity();
  spec.MergeFrom(stated);
  if (app.has_batch_scheduler()) spec.set_scheduler_name(app.batch_scheduler());
  if (role.gpu().quantity() > 0 && !role.gpu().name().empty()) {
    set_entry(*spec.mutable_containers(0)->mutable_resources()->mutable_limits(), role.gpu().name(),
              std::to_string(role.gpu().quantity()));
  }
  spec.mutable_containers()->MergeFrom(role.sidecars());
  for (const api::PodSpec::Volume& volume : app.volumes()) {
    if (std::ranges::count(role.volume_mounts(), volume.name(), &api::Named::name) > 0)
      *spec.add_volumes() = volume;
  }
}

Result<api::Pod> spark_template(const SparkApplication& app, const SparkConf& conf,
                                const std::string& name, const Expansion& out) {
  const SparkApplication::Role& role =
      name == "driver" ? app.spec().driver() : app.spec().executor();
  const std::string prefix = "kubernetes." + name + '.';
  const Result<api::ResourceRequirements> sizes = conf.resources(name);
  if (!sizes) return fail(sizes.error());
  api::Pod pod = role.base();
  api::PodSpec& spec = *pod.mutable_spec();
  auto& containers = *spec.mutable_containers();
  if (containers.empty()) containers.Add()->set_name("spark-kubernetes-" + name);
  for (int i = 1; i < containers.size(); ++i) {
    if (containers[i].name() == "spark-kubernetes-" + name) containers.SwapElements(0, i);
  }
  overlay(*containers[0].mutable_resources()->mutable_requests(), sizes->requests());
  overlay(*containers[0].mutable_resources()->mutable_limits(), sizes->limits());
  for (const auto& selector : {conf.below("kubernetes.node.selector."), app.spec().node_selector(),
                               conf.below(prefix + "node.selector.")})
    overlay(*spec.mutable_node_selector(), selector);
  for (const std::string& key : {std::string("kubernetes."), prefix}) {
    if (!conf.get(key + "scheduler.name").empty())
      spec.set_scheduler_name(conf.get(key + "scheduler.name"));
  }
  apply_spark_role(app.spec(), role, spec);
  if (const Result<void> valid = validate(spec); !valid)
    return fail(fmt::format("its {}: {}", name, valid.error().message));

  for (const auto& labels : {conf.below(prefix + "label."), app.metadata().labels(), role.labels()})
    overlay(*pod.mutable_metadata()->mutable_labels(), labels);
  for (const auto& annotations : {conf.below(prefix + "annotation."), role.annotations()})
    overlay(*pod.mutable_metadata()->mutable_annotations(), annotations);
  set_label(pod, "spark-role", name);
  set_label(pod, "spark-app-name", app.metadata().name());
  set_label(pod, kSparkApp, app.metadata().name());
  set_label(pod, "sparkoperator.k8s.io/launched-by-spark-operator", "true");
  for (const char* key : {"podTemplateFile", "pod.featureSteps", "volumes.persistentVolumeClaim"}) {
    if (!conf.below(prefix + key).empty())
      out.warn(fmt::format("spark.{}{} is not read, so the pods may differ", prefix, key));
  }
  return pod;
}

// The operator's PodGroup needs only the driver, and room for the cores of all. That room counts
// only while the executors do not exist, so they join the group as their gate opens.
void make_spark_gang(const SparkApplication& app, api::Pod& driver, api::Pod& executor,
                     int64_t executors, Siblings siblings, Expansion& out) {
  constexpr const char* kGate = "sparkoperator.k8s.io/driver-running";
  const std::string& name = app.metadata().name();
  const std::string& scheduler = app.spec().batch_scheduler();
  if (scheduler.empty()) return;
  if (scheduler == "yunikorn") return out.warn("its YuniKorn task groups are not made");
  const bool is_volcano = scheduler == "volcano";
  if (is_volcano &&
      !entry_in(driver.metadata().annotations(), "scheduling.k8s.io/group-name").empty())
    return;
  api::PodGroup group = out.group_for(1);
  group.mutable_metadata()->set_name(fmt::format("{}{}-pg", is_volcano ? "spark-" : "", name));
  api::PodGroup::Spec& spec = *group.mutable_spec();
  if (is_volcano) {
    copy_by_name(app.spec().batch_scheduler_options(), spec);
    *spec.mutable_min_resources() = app.spec().batch_scheduler_options().resources();
  }
  const auto cores = [](const api::Pod& pod) {
    constexpr Millis kMostCores = 1'000'000'000;
    return std::min(to_quantities(pod.spec().containers(0).resources().requests())["cpu"],
                    kMostCores);
  };
  const bool has_driver = app.spec().mode() == "cluster";
  if (spec.min_resources().empty()) {
    set_entry(*spec.mutable_min_resources(), "cpu",
              fmt::format("{}m", (has_driver ? cores(driver) : 0) + executors * cores(executor)));
  }
  api::Pod marked;
  out.make_gang(std::array{&driver, has_driver ? &marked : &executor}, siblings, std::move(group),
                is_volcano ? Dialect::kVolcano : Dialect::kCoscheduling);
  if (!has_driver) return;
  executor.mutable_spec()->add_scheduling_gates()->set_name(kGate);
  out.add_gate({.name = kGate,
                .label = kSparkApp,
                .value = name,
                .needs = {{kSparkApp, name, 1}},
                .new_labels = to_model(marked.metadata().labels()),
                .new_annotations = to_model(marked.metadata().annotations())});
}

}  // namespace

Result<void> expand_spark_application(const SparkApplication& app, Expansion& out) {
  static const std::set<std::string> ends = {"COMPLETED", "FAILED", "SUCCEEDING", "FAILING",
                                             "SUBMISSION_FAILED"};
  const api::ObjectMeta& own = app.metadata();
  if (ends.contains(app.status().application_state().state())) return {};
  if (app.spec().suspend()) return out.leave_out("it is suspended");
  const SparkConf conf(app.spec());
  const Result<int64_t> executors = conf.executors();
  if (!executors) return fail(executors.error());
  if (Result<void> fits = out.count(times(*executors, 1) + 1); !fits) return fits;
  Result<api::Pod> driver = spark_template(app, conf, "driver", out);
  if (!driver) return fail(driver.error());
  Result<api::Pod> executor = spark_template(app, conf, "executor", out);
  if (!executor) return fail(executor.error());

  std::string name = conf.get("kubernetes.driver.pod.name");
  if (name.empty()) name = own.name() + "-driver";
  const Pod* old = out.find_pod(kSparkApp, own.name());
  const Siblings siblings = old == nullptr ? Siblings() : Siblings(&old, 1);
  const std::string id = "spark-" + own.name();
  for (api::Pod* pod : {&*driver, &*executor}) {
    set_label(*pod, "spark-app-selector",
              old == nullptr ? id : old->labels.find("spark-app-selector").value_or(id));
  }
  make_spark_gang(app, *driver, *executor, *executors, siblings, out);

  api::ObjectMeta leader = out.child({"Pod"}, name);
  // In client mode the driver runs within the operator.
  const bool has_driver = app.spec().mode() == "cluster";
  if (has_driver && !out.exists(name)) {
    leader.set_name(out.add(out.pod_of(*driver), name));
    leader.set_uid("new/" + own.ns() + '/' + leader.name());
  }
  api::Pod pattern = has_driver ? out.pod_of(*executor, "Pod", leader) : out.pod_of(*executor);
  const Siblings running =
      has_driver ? out.owned_by("Pod", name) : out.owned_by(out.kind(), own.name());
  for (int64_t index = active_among(running) + 1; index <= *executors; ++index) {
    set_label(pattern, "spark-exec-id", std::to_string(index));
    out.add(pattern, fmt::format("{}-exec-{}", own.name(), index));
  }
  return {};
}

}  // namespace platoon
