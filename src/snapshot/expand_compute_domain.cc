// The ComputeDomain of NVIDIA's DRA driver. Its daemon's pods are left out: they come once the
// workload has its nodes, and request no cpu, memory or GPU.

#include "proto/resource.pb.h"
#include "snapshot/expanders.h"

namespace platoon {

Result<void> expand_compute_domain(const api::manifest::ComputeDomain& domain, Expansion& out) {
  const std::string& name = domain.spec().channel().resource_claim_template().name();
  if (name.empty()) return fail("spec.channel.resourceClaimTemplate.name is missing");
  make_channel_template(name, out);
  return {};
}

void make_channel_template(const std::string& name, Expansion& out) {
  constexpr KindName kTemplate = {"ResourceClaimTemplate", "resource.k8s.io"};
  api::ResourceClaimTemplate pattern;
  *pattern.mutable_metadata() = out.child(kTemplate, name);
  auto& request = *pattern.mutable_spec()->mutable_spec()->mutable_devices()->add_requests();
  request.set_name("channel");
  request.mutable_exactly()->set_device_class_name("compute-domain-default-channel.nvidia.com");
  out.publish(kTemplate, pattern);
}

}  // namespace platoon
