#pragma once

#include "kubeclient/client.h"
#include "scheduler/plan.h"

namespace platoon {

kube::Request to_claim_request(const ClaimWrite& write);

// For when the server has refused `patch`, which adds the finalizer, as a change of the spec. It
// reformats a claim's opaque parameters in any JSON write, and protobuf keeps their bytes.
// `stored` is the claim as the server has just sent it in protobuf.
kube::Request to_protobuf_protection(const ClaimWrite& write, const kube::Request& patch,
                                     const std::string& stored);

}  // namespace platoon
