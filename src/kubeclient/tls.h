#pragma once

#include "kubeclient/credentials.h"

namespace platoon::kube {

// Fails on an authority, a certificate or a key that no handshake could use.
Result<void> check_tls(const Credential& credential);

}  // namespace platoon::kube
