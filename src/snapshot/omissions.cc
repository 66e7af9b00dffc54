#include "snapshot/omissions.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "codec/kinds.h"
#include "snapshot/workloads.h"

namespace platoon {
namespace {

// These make pods, although they may hold no template.
constexpr auto kOtherWorkloads = std::to_array<std::string_view>(
    {"AppWrapper", "CronWorkflow", "DynamoGraphDeployment", "InferenceService", "JobFlow",
     "Notebook", "PipelineRun", "Rollout", "SandboxWarmPool", "SparkConnect", "TaskRun",
     "Workflow"});

// These change pods or their number, keep room, or steer another scheduler.
constexpr auto kOtherPolicies = std::to_array<std::string_view>(
    {"AppGroup", "ClusterColocationProfile", "ClusterNetworkTopology", "HorizontalPodAutoscaler",
     "MutatingAdmissionPolicy", "NetworkTopology", "NodeResourceTopology", "Numatopology",
     "PodDefault", "Reservation", "ScaledObject", "VerticalPodAutoscaler"});

struct UnplayedMark {
  std::string_view key;
  std::string_view effect;
};

constexpr std::string_view kSidecar = "a webhook would add a sidecar";
constexpr auto kUnplayedMarks = std::to_array<UnplayedMark>({
    {"kueue.x-k8s.io/queue-name", "Kueue would wait for quota, and may choose nodes"},
    {"yunikorn.apache.org/queue", "YuniKorn would apply the limits of that queue"},
    {"gke-gcsfuse/volumes", kSidecar},
    {"sidecar.istio.io/inject", kSidecar},
    {"linkerd.io/inject", kSidecar},
    {"vault.hashicorp.com/agent-inject", kSidecar},
});

bool holds_containers(const DocValue& value) {
  return value.key == "containers" || std::ranges::any_of(value.children, holds_containers);
}

bool makes_pods(const DocValue& object, std::string_view kind) {
  const DocValue* spec = object.find("spec");
  return kind.ends_with("Job") || std::ranges::count(kOtherWorkloads, kind) > 0 ||
         find_operator({kind}) != nullptr ||
         (spec != nullptr && !kind.ends_with("Runtime") && holds_containers(*spec));
}

}  // namespace

std::optional<std::string> Omissions::in_object(const DocValue& object, std::string_view kind,
                                                std::string_view group) {
  std::string_view cause;
  if (makes_pods(object, kind)) {
    cause = "platoon cannot tell which pods they make; pods that exist are still read";
  } else if (std::ranges::count(kOtherPolicies, kind) > 0) {
    cause = "platoon does not play their controller; pods and placements may differ";
  } else if (find_kind(kind, "") != nullptr && group != "kueue.x-k8s.io") {
    cause = "platoon knows that kind only in other API groups";
  }
  const std::string name = fmt::format("{} ({})", printable(kind), printable(group));
  if (cause.empty() || !named_.insert(name).second) return std::nullopt;
  return fmt::format("objects of kind {} are skipped, since {}", name, cause);
}

std::vector<std::string> Omissions::in_marks(const api::ObjectMeta& metadata) {
  std::vector<std::string> texts;
  for (const auto* entries : {&metadata.labels(), &metadata.annotations()}) {
    for (const api::TextEntry& entry : *entries) {
      const auto* mark = std::ranges::find(kUnplayedMarks, entry.key(), &UnplayedMark::key);
      if (mark == kUnplayedMarks.end() || entry.value() == "false" || entry.value() == "disabled" ||
          !named_.insert(entry.key()).second)
        continue;
      texts.push_back(fmt::format("the mark {} has no effect offline; in a cluster {}", mark->key,
                                  mark->effect));
    }
  }
  return texts;
}

}  // namespace platoon
