#pragma once

#include <map>
#include <string>
#include <vector>

#include "codec/pod_defaults.h"
#include "model/result.h"
#include "proto/controllers.pb.h"
#include "proto/workloads.pb.h"

namespace platoon {

// What the API server's admission goes by.
struct AdmissionObjects {
  std::map<std::string, api::PriorityClass> priority_classes;
  std::map<std::string, api::RuntimeClass> runtime_classes;
  // By namespace, then name.
  std::map<std::string, std::map<std::string, api::LimitRange>> limit_ranges;
};

// What the API server would not accept in any cluster: "PATH: cause".
Result<void> validate(const api::PodSpec& spec);

// Gives a pod without a priority that of its class, or else of the default class.
void set_priority(api::PodSpec& spec, const AdmissionObjects& objects,
                  std::vector<std::string>& warnings);

// Does to a new pod what the API server does. The error is why it would refuse the pod. A class
// that is not among the objects adds to `warnings`: it may only be missing from the files.
Result<void> admit_new_pod(api::Pod& pod, const AdmissionObjects& objects,
                           std::vector<std::string>& warnings);

}  // namespace platoon
