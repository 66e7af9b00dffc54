#pragma once

#include <string>

#include "kubeclient/credentials.h"

struct ssl_ctx_st;

namespace platoon::kube {

// Makes handshakes verify the server and show the client's certificate. `connection` must outlive
// the context.
Result<void> configure_tls(ssl_ctx_st* context, const Connection& connection,
                           const Credential& credential);

// Why this thread's last handshake turned the server down; empty if it did not.
std::string take_verification_failure();

}  // namespace platoon::kube
