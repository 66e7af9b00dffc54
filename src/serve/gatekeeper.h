#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "kubeclient/client.h"
#include "serve/server.h"

namespace platoon::serve {

// Asks the API server who sent a request and whether they may, as kube-scheduler does:
//
//   Who    A client certificate from the cluster's client CA; else a bearer token, by TokenReview;
//          else, if neither was shown, system:anonymous.
//   May    The group system:masters; else by SubjectAccessReview of the method on the path.
//
// Answers are kept for ten seconds, and failures to get one are not. Thread-safe.
class Gatekeeper {
 public:
  // Strangers make it ask, so its client should have this limit and serve nothing else.
  static constexpr kube::RateLimit kRateLimit = {.qps = 200, .burst = 400};

  explicit Gatekeeper(std::unique_ptr<kube::Client> client);
  ~Gatekeeper();

  // Nothing if the request may go on. Else 401, 403, or 503 if the API server gave no answer.
  std::optional<Response> refusal(const Request& request, const std::stop_token& stop);

 private:
  class Reviews;
  std::unique_ptr<Reviews> reviews_;
};

}  // namespace platoon::serve
