#include "kubeclient/credentials.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "codec/document.h"
#include "kubeclient/subprocess.h"

namespace platoon::kube {
namespace {

using std::chrono::seconds;

constexpr seconds kRereadTokenAfter(30);
constexpr seconds kRetryAfter(1);
constexpr seconds kPluginLimit(60);

}  // namespace

Result<std::shared_ptr<const Credential>> Credentials::get(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (current_ && Clock::now() < expires_) return current_;
  Result<Credential> fresh = fetch(stop);
  fetched_ = Clock::now();
  if (fresh && std::ranges::any_of(fresh->token, [](uint8_t c) { return c < ' '; })) {
    fresh = fail("the token has a line break or a control character");
  }
  if (!fresh && !current_) return fail(fresh.error());
  expires_ = fresh ? std::max(expires_, fetched_ + kRetryAfter) : fetched_ + kRetryAfter;
  if (fresh && (!current_ || *current_ != *fresh))
    current_ = std::make_shared<const Credential>(*std::move(fresh));
  return current_;
}

void Credentials::reject(const std::shared_ptr<const Credential>& used) {
  const std::lock_guard lock(mutex_);
  // A file is cheap to read again. A plugin is not run for each of a burst of refusals.
  if (used == current_)
    expires_ = connection_.exec ? std::min(expires_, fetched_ + kRetryAfter) : Clock::time_point();
}

Result<Credential> Credentials::fetch(const std::stop_token& stop) {
  if (connection_.exec) return run_plugin(*connection_.exec, stop);
  expires_ = Clock::now() + kRereadTokenAfter;
  Credential credential{connection_.token, connection_.client_certificate_pem,
                        connection_.client_key_pem};
  if (connection_.token_file.empty()) return credential;
  Result<std::string> token = read_small_file(connection_.token_file);
  if (token) absl::StripAsciiWhitespace(&*token);
  if (token && token->empty())
    token = fail(printable(connection_.token_file) + ": the file is empty");
  if (token) {
    credential.token = *std::move(token);
  } else if (current_ || credential.token.empty()) {
    return fail(token.error());
  }
  return credential;
}

Result<Credential> Credentials::run_plugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  nlohmann::json info = {{"apiVersion", plugin.api_version},
                         {"kind", "ExecCredential"},
                         {"spec", {{"interactive", false}}}};
  if (plugin.wants_cluster) {
    info["spec"]["cluster"] = {
        {"server", connection_.server.text()},
        {"tls-server-name", connection_.tls_server_name},
        {"insecure-skip-tls-verify", connection_.insecure},
        {"certificate-authority-data", absl::Base64Escape(connection_.ca_pem)}};
  }
  Program program{plugin.command, plugin.environment, kPluginLimit, /*is_secret=*/true};
  program.environment.push_back("KUBERNETES_EXEC_INFO=" + info.dump());
  const Result<std::string> output = run_program(program, stop);
  if (!output) {
    return fail(output.error().message +
                (plugin.install_hint.empty() ? "" : ". " + printable(plugin.install_hint)));
  }

  const std::string name = printable(plugin.command[0]);
  const Result<DocValue> answer = parse_json_object(*output, name);
  const DocValue* status = answer ? answer->find("status") : nullptr;
  if (status == nullptr || answer->text_of("apiVersion") != plugin.api_version) {
    return fail(name + " did not print an ExecCredential of " + printable(plugin.api_version));
  }
  Credential credential{std::string(status->text_of("token")),
                        std::string(status->text_of("clientCertificateData")),
                        std::string(status->text_of("clientKeyData"))};
  if (credential.token.empty() && credential.certificate_pem.empty()) {
    return fail(name + " printed neither a token nor a certificate");
  }
  absl::Time expiry;
  const bool expires = absl::ParseTime(
      absl::RFC3339_full, std::string(status->text_of("expirationTimestamp")), &expiry, nullptr);
  expires_ = expires ? absl::ToChronoTime(expiry - absl::Seconds(10)) : Clock::time_point::max();
  return credential;
}

}  // namespace platoon::kube
