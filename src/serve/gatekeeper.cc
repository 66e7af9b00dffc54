#include "serve/gatekeeper.h"

#include <mutex>
#include <unordered_map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

#include "model/text.h"

namespace platoon::serve {
namespace {

using Json = nlohmann::json;
using Steady = std::chrono::steady_clock;

constexpr std::chrono::seconds kAnswerLife(10);
// Two tries fit in the ten seconds that a scrape waits.
constexpr std::chrono::seconds kTryLimit(4);

constexpr const char* kAuthorities =
    "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
constexpr const char* kTokenReviews = "/apis/authentication.k8s.io/v1/tokenreviews";
constexpr const char* kAccessReviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

struct User {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  Json extra;

  bool is_in(std::string_view group) const { return std::ranges::count(groups, group) > 0; }
};

// Empty if there is none.
std::string bearer_token(const Request& request) {
  const auto header = request.headers.find("authorization");
  if (header == request.headers.end()) return "";
  const std::vector<std::string> words = absl::StrSplit(header->second, ' ');
  return words.size() > 1 && absl::EqualsIgnoreCase(words[0], "bearer") ? words[1] : "";
}

kube::Request review_of(const char* path, Json spec) {
  return {"POST", path,
          Json{{"spec", std::move(spec)}}.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

User authenticated(User user) {
  if (user.name != "system:anonymous" && !user.is_in("system:authenticated") &&
      !user.is_in("system:unauthenticated")) {
    user.groups.emplace_back("system:authenticated");
  }
  return user;
}

}  // namespace

// What reads an answer throws Json::exception if it has the wrong shape.
class Gatekeeper::Reviews {
 public:
  explicit Reviews(std::unique_ptr<kube::Client> client) : client_(std::move(client)) {}

  // Nobody if credentials were shown and none is good.
  Result<std::optional<User>> identify(const Request& request, const std::stop_token& stop) {
    Result<std::optional<User>> otherwise =
        User{.name = "system:anonymous", .groups = {"system:unauthenticated"}};
    if (!request.certificates.empty()) {
      const Result<Json> data = ask({.path = kAuthorities}, "data", stop);
      const std::string authorities = data ? data->value("client-ca-file", "") : "";
      const std::optional<Subject> subject = verify_client(request.certificates, authorities);
      if (subject && !subject->common_name.empty()) {
        const Json id = Json::array({"X509SHA256=" + sha256(request.certificates[0])});
        return authenticated({subject->common_name, subject->uid, subject->organizations,
                              Json::object({{"authentication.kubernetes.io/credential-id", id}})});
      }
      if (!subject && !authorities.empty()) otherwise = std::nullopt;
      if (!data) otherwise = fail(data.error());
    }
    const std::string token = bearer_token(request);
    if (token.empty()) return otherwise;
    const Result<Json> status = ask(review_of(kTokenReviews, {{"token", token}}), "status", stop);
    if (!status) return fail(status.error());
    if (!status->value("authenticated", false)) return std::nullopt;
    const Json& user = status->at("user");
    return authenticated({user.value("username", ""), user.value("uid", ""),
                          user.value("groups", std::vector<std::string>()),
                          user.value("extra", Json())});
  }

  Result<bool> allows(const User& user, const std::string& verb, const std::string& path,
                      const std::stop_token& stop) {
    if (user.is_in("system:masters")) return true;
    const Json spec = {{"user", user.name},
                       {"uid", user.uid},
                       {"groups", user.groups},
                       {"extra", user.extra},
                       {"nonResourceAttributes", {{"verb", verb}, {"path", path}}}};
    return ask(review_of(kAccessReviews, spec), "status", stop).map([](const Json& status) {
      return status.value("allowed", false) && !status.value("denied", false);
    });
  }

  // The cause is for the log alone, since the client may be anyone.
  Response give_up(const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (Steady::now() >= quiet_until_) {
      spdlog::warn("cannot check a client's access: {}", cause);
      quiet_until_ = Steady::now() + std::chrono::minutes(1);
    }
    return {503, "the API server gave no answer about your access\n"};
  }

 private:
  struct Answer {
    Json value;
    Steady::time_point expires;
  };

  // One field of the API server's answer; an empty object if it or the ConfigMap is absent.
  Result<Json> ask(kube::Request request, const char* field, const std::stop_token& stop) {
    // A digest, so that no token is kept.
    const std::string key = sha256(request.path + request.body);
    std::unique_lock lock(mutex_);
    // With the client's rate limit, this bounds their number.
    std::erase_if(answers_,
                  [now = Steady::now()](const auto& entry) { return entry.second.expires <= now; });
    if (const auto known = answers_.find(key); known != answers_.end()) return known->second.value;
    lock.unlock();

    request.timeout = kTryLimit;
    kube::Response response = client_->send(request, stop);
    if (response.status == 0 || response.status >= 500) response = client_->send(request, stop);
    const bool is_absent = response.status == 404 && request.method == "GET";
    if (!response.ok() && !is_absent) return fail(request.path + ": " + response.describe());
    Json value =
        is_absent ? Json::object() : Json::parse(response.body).value(field, Json::object());
    lock.lock();
    answers_[key] = {value, Steady::now() + kAnswerLife};
    return value;
  }

  std::unique_ptr<kube::Client> client_;
  std::mutex mutex_;
  std::unordered_map<std::string, Answer> answers_;
  Steady::time_point quiet_until_;
};

Gatekeeper::Gatekeeper(std::unique_ptr<kube::Client> client)
    : reviews_(std::make_unique<Reviews>(std::move(client))) {}

Gatekeeper::~Gatekeeper() = default;

std::optional<Response> Gatekeeper::refusal(const Request& request,
                                            const std::stop_token& stop) try {
  const Result<std::optional<User>> user = reviews_->identify(request, stop);
  if (!user) return reviews_->give_up(user.error().message);
  if (!user->has_value()) return Response{401, "the token or the certificate is not valid\n"};
  const std::string verb = absl::AsciiStrToLower(request.method);
  const Result<bool> is_allowed = reviews_->allows(**user, verb, request.path, stop);
  if (!is_allowed) return reviews_->give_up(is_allowed.error().message);
  if (*is_allowed) return std::nullopt;
  return Response{403, fmt::format("the user {} may not {} the path {}\n",
                                   quote_text((*user)->name), verb, quote_text(request.path))};
} catch (const Json::exception& /*error*/) {
  // The error's text may quote the answer, which repeats the token.
  return reviews_->give_up("the API server's answer is malformed");
}

}  // namespace platoon::serve
