#pragma once

// resource.k8s.io before v1beta2, as Kubernetes 1.31 to 1.33 serve it.

#include <string_view>
#include <vector>

#include "codec/document.h"

namespace platoon {

inline constexpr std::string_view kResourceGroup = "resource.k8s.io";

// Until Kubernetes 1.31, drivers allocated claims by parameters of their own.
std::vector<std::string_view> unreadable_versions(std::string_view group);

// Puts a claim, a template or a slice in today's form. Its values keep their places in the file,
// and an object of today stays as it is.
void upgrade_devices(DocValue& object);

}  // namespace platoon
