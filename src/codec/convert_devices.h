#pragma once

#include "codec/convert.h"
#include "model/devices.h"
#include "proto/resource.pb.h"

namespace platoon {

// Fills in the pod's claims and extended requests.
void read_device_claims(const api::Pod& message, Pod& pod);

DeviceClass to_device_class(const api::DeviceClass& device_class);
DeviceSlice to_slice(const api::ResourceSlice& slice);
DeviceTaintRule to_taint_rule(const api::DeviceTaintRule& rule);
DeviceClaim to_device_claim(const api::ResourceClaim& claim);
DeviceClaimTemplate to_claim_template(const api::ResourceClaimTemplate& pattern);

}  // namespace platoon
