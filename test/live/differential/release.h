#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "harness/control_plane.h"

namespace platoon::test {

// The 34 of the control plane's 1.34.
inline int minor_version() {
  static const int minor = [] {
    const std::string text = output_of({find_program("kube-apiserver").value(), "--version"});
    return std::stoi(text.substr(text.find('.') + 1));
  }();
  return minor;
}

// Those of the gates on filters and scores that the release has, and leaves off.
inline std::string scheduling_gates() {
  const struct {
    const char* name;
    int first;
    int last;
  } gates[] = {{"MatchLabelKeysInPodAffinity", 30, 30},
               {"InPlacePodVerticalScaling", 30, 32},
               {"SchedulerQueueingHints", 30, 31},
               {"VolumeAttributesClass", 30, 33},
               {"PodLevelResources", 32, 33},
               {"StorageCapacityScoring", 33, 36},
               {"MutableCSINodeAllocatableCount", 33, 34},
               {"ImageVolume", 31, 34},
               {"ContainerRestartRules", 34, 34},
               {"NominatedNodeNameForExpectation", 34, 34},
               {"DRAPartitionableDevices", 34, 35},
               {"DRADeviceTaints", 34, 35},
               {"DRADeviceBindingConditions", 34, 35},
               {"DRAExtendedResource", 34, 35}};
  std::string flag = "--feature-gates=";
  for (const auto& [name, first, last] : gates) {
    if (first <= minor_version() && minor_version() <= last) flag += std::string(name) + "=true,";
  }
  return flag;
}

// For the API server. With device taints, kube-scheduler waits until it has listed their rules.
inline std::vector<std::string> with_gated_apis(const std::string& gates) {
  if (minor_version() < 34) return {gates};
  return {gates, "--runtime-config=resource.k8s.io/v1alpha3=true"};
}

// Where platoon is known to differ from kube-scheduler, the other direction is still compared.
struct Leeway {
  bool may_accept = false;  // A node that kube-scheduler refuses.
  bool may_refuse = false;
};

struct Verdicts {
  int accepted = 0;
  int refused = 0;
  int one_sided = 0;  // Not among those above.

  int total() const { return accepted + refused; }

  testing::AssertionResult compare(const std::set<std::string>& ours,
                                   const std::set<std::string>& theirs, Leeway leeway,
                                   bool counts = true) {
    if (counts && !(leeway.may_accept && leeway.may_refuse))
      ++(leeway.may_accept || leeway.may_refuse ? one_sided : ours.empty() ? refused : accepted);
    if ((leeway.may_accept || std::ranges::includes(theirs, ours)) &&
        (leeway.may_refuse || std::ranges::includes(ours, theirs)))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "platoon: " << testing::PrintToString(ours)
                                       << ", kube-scheduler: " << testing::PrintToString(theirs);
  }
};

}  // namespace platoon::test
