#include "kubeclient/credentials.h"

#include <algorithm>
#include <thread>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

#include "codec/document.h"
#include "kubeclient/subprocess.h"
#include "kubeclient/tls.h"

namespace platoon::kube {
namespace {

using std::chrono::seconds;

constexpr seconds kRereadFilesAfter(30);
constexpr seconds kRetryAfter(1);
constexpr seconds kPluginLimit(60);
constexpr seconds kPluginPatience(3);
constexpr int kMostLinesLogged = 20;

Result<void> check(const Credential& credential) {
  if (std::ranges::any_of(credential.token, [](uint8_t c) { return c < ' '; }))
    return fail("the token has a line break or a control character");
  return check_tls(credential);
}

Result<std::string> read_filled_file(const std::string& path) {
  Result<std::string> content = read_small_file(path);
  if (content && absl::StripAsciiWhitespace(*content).empty())
    return fail(printable(path) + ": the file is empty");
  return content;
}

}  // namespace

Result<std::shared_ptr<const Credential>> Credentials::get(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::optional<Result<Printed>> printed = await_plugin(lock, stop);
  if (!current_ && connection_.exec && !printed) return fail("stopped");
  if (current_ && !printed && Clock::now() < files_due_) return current_;

  Credential fresh = current_ ? *current_
                              : Credential{connection_.token, connection_.certificate.text,
                                           connection_.key.text, connection_.ca.text};
  if (printed && *printed) fresh = (*printed)->credential;
  Result<void> done = read_files(fresh);
  if (printed && !*printed) done = fail(printed->error());
  // In the middle of a rotation, a new certificate may lie beside the old key.
  if (const Result<void> usable = check(fresh); !usable) {
    done = usable;
  } else if ((done || current_) && (!current_ || *current_ != fresh)) {
    current_ = std::make_shared<const Credential>(std::move(fresh));
  }
  files_due_ = Clock::now() + (done ? kRereadFilesAfter : kRetryAfter);
  if (!current_) return fail(done.error());
  // Only the plugin's next run can end its problem.
  if (done && connection_.exec && !printed) return current_;
  const std::string problem = done ? "" : done.error().message;
  if (!done && problem != problem_) spdlog::warn("keeping the last good credentials: {}", problem);
  problem_ = problem;
  return current_;
}

// Starts the plugin if it is due. Returns what it has printed, once.
std::optional<Result<Credentials::Printed>> Credentials::await_plugin(
    std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  if (connection_.exec && !running_.valid() && Clock::now() >= plugin_due_) {
    plugin_ran_ = Clock::now();
    running_ = std::async(std::launch::async, run_plugin, *connection_.exec,
                          current_ ? current_->ca_pem : connection_.ca.text, end_.get_token());
  }
  const auto is_done = [this] {
    return running_.wait_for(seconds(0)) == std::future_status::ready;
  };
  while (running_.valid() && !is_done()) {
    if (stop.stop_requested() || (current_ && Clock::now() > plugin_ran_ + kPluginPatience))
      return std::nullopt;
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    lock.lock();
  }
  if (!running_.valid()) return std::nullopt;
  Result<Printed> printed = running_.get();
  plugin_ran_ = Clock::now();
  plugin_due_ = std::max(plugin_ran_ + kRetryAfter, printed ? printed->expires : plugin_ran_);
  return printed;
}

void Credentials::reject(const std::shared_ptr<const Credential>& used) {
  const std::lock_guard lock(mutex_);
  if (used != current_) return;
  // A file is cheap to read again. A plugin is not run for each of a burst of refusals.
  files_due_ = {};
  plugin_due_ = std::min(plugin_due_, plugin_ran_ + kRetryAfter);
}

void Credentials::doubt_files() {
  const std::lock_guard lock(mutex_);
  files_due_ = {};
}

std::string Credentials::problem() {
  const std::lock_guard lock(mutex_);
  return problem_;
}

// One file that cannot be read does not hold back the others.
Result<void> Credentials::read_files(Credential& credential) const {
  Result<void> result;
  for (const auto& [path, text] : {std::pair(&connection_.token_file, &credential.token),
                                   {&connection_.certificate.file, &credential.certificate_pem},
                                   {&connection_.key.file, &credential.key_pem},
                                   {&connection_.ca.file, &credential.ca_pem}}) {
    if (path->empty()) continue;
    if (Result<std::string> content = read_filled_file(*path)) {
      *text = *std::move(content);
    } else if (current_ || text->empty()) {
      result = fail(content.error());
    }
  }
  if (!connection_.token_file.empty()) absl::StripAsciiWhitespace(&credential.token);
  return result;
}

Result<Credentials::Printed> Credentials::run_plugin(const ExecPlugin& plugin,
                                                     const std::string& ca_pem,
                                                     const std::stop_token& stop) {
  nlohmann::json info = {{"apiVersion", plugin.api_version},
                         {"kind", "ExecCredential"},
                         {"spec", {{"interactive", false}}}};
  if (!plugin.cluster_json.empty()) {
    nlohmann::json& cluster = info["spec"]["cluster"] = nlohmann::json::parse(plugin.cluster_json);
    if (!ca_pem.empty()) cluster["certificate-authority-data"] = absl::Base64Escape(ca_pem);
  }
  const std::string name = printable(plugin.command[0]);
  Program program{plugin.command, plugin.environment, kPluginLimit, /*is_secret=*/true};
  program.environment.push_back("KUBERNETES_EXEC_INFO=" + info.dump());
  // It may ask the user to log in, and wait for that.
  program.on_error_line = [&, lines = 0](std::string_view line) mutable {
    if (++lines <= kMostLinesLogged) spdlog::warn("{}: {}", name, printable(shortened(line, 1000)));
  };
  const Result<std::string> output = run_program(program, stop);
  if (!output) {
    return fail(output.error().message +
                (plugin.install_hint.empty() ? "" : ". " + printable(plugin.install_hint)));
  }

  const Result<DocValue> answer = parse_json_object(*output, name);
  const DocValue* status = answer ? answer->find("status") : nullptr;
  if (status == nullptr || answer->text_of("apiVersion") != plugin.api_version) {
    return fail(name + " did not print an ExecCredential of " + printable(plugin.api_version));
  }
  Credential printed{std::string(status->text_of("token")),
                     std::string(status->text_of("clientCertificateData")),
                     std::string(status->text_of("clientKeyData")), ca_pem};
  if (printed.token.empty() && printed.certificate_pem.empty())
    return fail(name + " printed neither a token nor a certificate");
  if (const Result<void> usable = check(printed); !usable)
    return fail(name + ": " + usable.error().message);
  absl::Time expiry;
  const bool expires = absl::ParseTime(
      absl::RFC3339_full, std::string(status->text_of("expirationTimestamp")), &expiry, nullptr);
  return Printed{std::move(printed), expires ? absl::ToChronoTime(expiry - absl::Seconds(10))
                                             : Clock::time_point::max()};
}

}  // namespace platoon::kube
