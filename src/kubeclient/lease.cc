#include "kubeclient/lease.h"

#include <unistd.h>

#include <array>
#include <random>

#include <absl/time/time.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

namespace platoon::kube {
namespace {

using Json = nlohmann::json;

// A standby looks this often, so that a leader that steps down is replaced at once.
constexpr std::chrono::microseconds kStandbyPoll = std::chrono::milliseconds(500);

int64_t integer_field(const Json& spec, const char* key) {
  return spec.contains(key) && spec[key].is_number_integer() ? spec[key].get<int32_t>() : 0;
}

}  // namespace

std::string micro_time(std::chrono::system_clock::time_point time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

Lease::Lease(Client& client, Options options) : client_(client), options_(std::move(options)) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::random_device random;
  identity_ = fmt::format("{}_{:08x}{:08x}", host.data(), random(), random());
}

bool Lease::acquire(const std::stop_token& stop) {
  while (write(false, stop) != Outcome::kWritten) {
    if (!sleep_for(std::min(options_.retry_period, kStandbyPoll), stop)) return false;
  }
  return true;
}

bool Lease::hold(const std::stop_token& stop) {
  while (sleep_for(options_.retry_period, stop)) {
    if (!is_held() || write(false, stop) == Outcome::kHeldByOther) {
      held_until_ = Clock::time_point();
      return false;
    }
  }
  return true;
}

void Lease::release() {
  if (!is_held()) return;
  held_until_ = Clock::time_point();
  write(true, {});
}

Lease::Outcome Lease::write(bool releases, const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  const auto timeout =
      std::chrono::ceil<std::chrono::milliseconds>(options_.renew_deadline / (releases ? 8 : 2));
  const std::string leases =
      "/apis/coordination.k8s.io/v1/namespaces/" + url_escape(options_.ns) + "/leases";
  const std::string path = leases + '/' + url_escape(options_.name);
  const Response read = client_.send({.path = path, .timeout = timeout}, stop);
  Json lease = read.status == 404 ? Json{{"metadata", {{"name", options_.name}}}}
                                  : Json::parse(read.body, nullptr, /*allow_exceptions=*/false);
  if ((!read.ok() && read.status != 404) || !lease.is_object()) return complain(read);
  Json& spec = lease["spec"];
  if (!spec.is_object()) spec = Json::object();
  if (std::string current = spec.dump(); current != seen_) {
    seen_ = std::move(current);
    seen_at_ = Clock::now();
  }

  const std::string now = micro_time(std::chrono::system_clock::now());
  if (spec["holderIdentity"] != identity_) {
    const bool is_taken =
        spec["holderIdentity"].is_string() && !spec["holderIdentity"].get<std::string>().empty();
    const std::chrono::seconds duration(integer_field(spec, "leaseDurationSeconds"));
    // A leader that finds another holder does not take the Lease back: its view may be stale.
    if (releases || (read.ok() && is_held()) || (is_taken && Clock::now() < seen_at_ + duration)) {
      return Outcome::kHeldByOther;
    }
    spec["acquireTime"] = now;
    spec["leaseTransitions"] = integer_field(spec, "leaseTransitions") + (read.ok() ? 1 : 0);
  }
  spec["holderIdentity"] = releases ? "" : identity_;
  spec["leaseDurationSeconds"] =
      releases ? 1 : std::chrono::ceil<std::chrono::seconds>(options_.duration).count();
  spec["renewTime"] = now;
  const Response written = client_.send({.method = read.ok() ? "PUT" : "POST",
                                         .path = read.ok() ? path : leases,
                                         .body = lease.dump(),
                                         .timeout = timeout},
                                        stop);
  if (!written.ok()) return complain(written);
  if (!releases) held_until_ = start + options_.renew_deadline;
  last_problem_.clear();
  return Outcome::kWritten;
}

Lease::Outcome Lease::complain(const Response& response) {
  const std::string problem = response.describe();
  if (response.status != 409 && problem != "stopped" && problem != last_problem_) {
    last_problem_ = problem;
    spdlog::warn("Lease {}/{}: {}", options_.ns, options_.name, problem);
  }
  return Outcome::kFailed;
}

}  // namespace platoon::kube
