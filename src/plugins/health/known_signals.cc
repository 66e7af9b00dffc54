#include "plugins/health/known_signals.h"

namespace platoon {
namespace {

using Source = HealthSignal::Source;

// One signal like `pattern` for each name.
void add(std::vector<HealthSignal>& all, HealthSignal pattern,
         std::initializer_list<const char*> names) {
  for (const char* name : names) {
    pattern.name = name;
    all.push_back(pattern);
  }
}

void add_monitors(std::vector<HealthSignal>& all) {
  const HealthSignal if_true{.values = {"True"}};
  // NVSentinel.
  add(all, if_true,
      {"GpuMemWatch", "GpuNvlinkWatch", "GpuPcieWatch", "GpuThermalWatch", "GpuPowerWatch",
       "GpuInforomWatch", "GpuSmWatch", "GpuMcuWatch", "GpuPmuWatch", "GpuDriverWatch",
       "GpuCpusetWatch", "SysLogsXIDError", "SysLogsSXIDError", "SysLogsGPUFallenOff",
       "NVSwitchFatalError", "NVSwitchDown"});
  add(all, {.source = Source::kLabel}, {"dgxc.nvidia.com/nvsentinel-state"});
  // node-problem-detector.
  add(all, if_true,
      {"KernelDeadlock", "ReadonlyFilesystem", "XfsShutdown", "CperHardwareErrorFatal",
       "KubeletUnhealthy", "ContainerRuntimeUnhealthy", "FrequentKubeletRestart",
       "FrequentContainerdRestart"});
  // EKS.
  add(all, {.values = {"False"}},
      {"AcceleratedHardwareReady", "KernelReady", "NetworkingReady", "StorageReady",
       "ContainerRuntimeReady"});
  // AKS and Nebius.
  add(all, if_true,
      {"GPUMissing", "IBLinkFlapping", "UnhealthyNvidiaDevicePlugin", "UnhealthyNvidiaDCGMServices",
       "GPUXIDErrors", "GPUClockThrottling", "NebiusGPUError"});
  // The kubelet hands out such a device no more, and the others may be sound.
  all.push_back({.source = Source::kDevice, .action = HealthAction::kAvoid});
}

void add_plans(std::vector<HealthSignal>& all) {
  const auto planned = [](Source source, HealthAction action,
                          std::vector<std::string> values = {}) {
    return HealthSignal{source, "", std::move(values), action, true};
  };
  add(all, planned(Source::kCondition, HealthAction::kAvoid, {"True"}),
      {"MaintenancePlanned", "CSPMaintenance"});
  add(all, planned(Source::kLabel, HealthAction::kNone, {"upgrade-done", ""}),
      {"nvidia.com/gpu-driver-upgrade-state"});
  add(all, planned(Source::kLabel, HealthAction::kAvoid), {"nvidia.com/gpu-driver-upgrade-state"});
  add(all, planned(Source::kTaint, HealthAction::kAvoid),
      {"aws-node-termination-handler/scheduled-maintenance",
       "aws-node-termination-handler/rebalance-recommendation"});

  add(all, planned(Source::kCondition, HealthAction::kExclude, {"True"}),
      {"MaintenanceInProgress", "DrainInProgress", "Drained"});
  add(all, planned(Source::kLabel, HealthAction::kExclude, {"ONGOING"}),
      {"cloud.google.com/active-node-maintenance"});
  add(all, planned(Source::kLabel, HealthAction::kExclude, {"true"}),
      {"cloud.google.com/perform-maintenance"});
  add(all, planned(Source::kTaint, HealthAction::kExclude),
      {"cloud.google.com/maintenance-window-started"});

  add(all, planned(Source::kCondition, HealthAction::kReplace, {"True"}),
      {"GracefulNodeShutdownInProgress"});
  add(all, planned(Source::kTaint, HealthAction::kReplace),
      {"karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler",
       "aws-node-termination-handler/spot-itn",
       "aws-node-termination-handler/asg-lifecycle-termination",
       "cloud.google.com/impending-node-termination",
       "remediator.kubernetes.azure.com/unschedulable"});
}

}  // namespace

std::vector<HealthSignal> known_signals() {
  std::vector<HealthSignal> all;
  add_monitors(all);
  add_plans(all);
  return all;
}

}  // namespace platoon
