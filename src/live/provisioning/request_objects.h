#pragma once

// A ProvisioningRequest and its PodTemplates, as JSON.

#include <nlohmann/json.hpp>
#include <string>

#include "model/hardware/provisioning.h"

namespace platoon {

// The value of the label on all that an installation manages, by the key of its Lease.
std::string manager_name(const std::string& lease);

// What all objects of one request have in common.
struct RequestName {
  RequestName(const NodeRequest& request, const std::string& manager);

  std::string manager;
  std::string name;
};

// `pod` is the object of the set's pod.
nlohmann::json pod_template_for(const NodeRequest& request, const RequestName& name, size_t set,
                                const nlohmann::json& pod);
// It belongs to that pod's owner, so that it goes with the job even while platoon is stopped.
nlohmann::json provisioning_request_for(const NodeRequest& request, const RequestName& name,
                                        const ProvisioningClass& settings, int failures,
                                        const nlohmann::json& pod);
// The name of the request that a PodTemplate is for.
std::string request_of_template(const nlohmann::json& object);

struct StoredRequest {
  std::string id;
  RequestStatus status;
  int failures = 0;              // Of the requests before it.
  std::optional<Time> retry_at;  // Set once it is over.
};

StoredRequest read_request(const nlohmann::json& object);

}  // namespace platoon
