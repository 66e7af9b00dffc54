#include "cli/inquiry.h"

#include <CLI/CLI.hpp>

#include "cli/queue_warnings.h"
#include "model/text.h"
#include "record/recorder.h"

namespace platoon {
namespace {

tl::unexpected<Inquiry::Failure> failure(int status, std::string message) {
  return tl::unexpected(Inquiry::Failure{status, std::move(message)});
}

}  // namespace

void add_inquiry_flags(CLI::App& command, InquiryFlags& flags) {
  CLI::Option* files = command.add_option(
      "FILE", flags.files,
      "Files or folders of Kubernetes objects, or -; without any, the live cluster");
  add_cluster_flags(command, flags.cluster);
  command.add_option("--now", flags.now, "Default: the latest time in the snapshot")
      ->type_name("TIME")
      ->needs(files);
}

Inquiry::Outcome<Inquiry> Inquiry::prepare(const InquiryFlags& flags, const Registry& registry) {
  if (!flags.now.empty() && !parse_timestamp(flags.now)) {
    return failure(kBadInput, "--now: " + quote_text(flags.now) +
                                  " is not a time such as 2025-03-01T12:00:00Z");
  }
  Result<Config> config = load_config(flags.cluster.config, registry);
  if (!config) return failure(kBadInput, config.error().message);
  warn(config->warnings);
  Inquiry inquiry(flags, registry, *std::move(config));
  if (!flags.files.empty()) return inquiry;
  Result<std::unique_ptr<kube::Client>> client = connect(flags.cluster, inquiry.config_);
  if (!client) return failure(kBadInput, client.error().message);
  inquiry.client_ = *std::move(client);
  return inquiry;
}

std::string Inquiry::ns() const {
  if (flags_.cluster.all_namespaces) return "";
  return flags_.cluster.ns.empty() && client_ ? client_->connection().ns : flags_.cluster.ns;
}

Inquiry::Outcome<void> Inquiry::open(const std::string& ns, const std::stop_token& stop) {
  if (!client_) {
    Result<Snapshot> snapshot = load_snapshot(flags_.files, parse_timestamp(flags_.now));
    if (!snapshot) return failure(kBadInput, snapshot.error().message);
    files_ = *std::move(snapshot);
    return {};
  }
  is_one_namespace_ = !may_read_cluster(*client_);
  if (is_one_namespace_ && ns.empty()) {
    return failure(kFailure,
                   "this needs the right to list all pods and nodes. With rights on one namespace, "
                   "use `jobs` or `explain` with -n");
  }
  auto mirror = ClusterMirror::open(*client_, is_one_namespace_ ? ns : "", stop);
  if (!mirror) return failure(kFailure, mirror.error().message);
  mirror_ = *std::move(mirror);
  return {};
}

Inquiry::Look Inquiry::look(const std::string& target) {
  Look look{mirror_ ? mirror_->snapshot() : files_,
            SchedulerState{{config_.text}}.options(*registry_)};
  if (is_one_namespace_) return look;
  if (mirror_) {
    // A workload may have no pods, such as one that a ResourceQuota refuses.
    if (!target.empty() && pods_named(target, look.snapshot).empty())
      look.snapshot = take_snapshot(*client_).value_or(std::move(look.snapshot));
    const SchedulerState state =
        read_scheduler_state(*client_, flags_.cluster.named_scheduler(), config_,
                             !flags_.cluster.config.empty(), *registry_);
    state.complete(look.snapshot, *registry_, target);
    look.options = state.options(*registry_);
  }
  std::vector<std::string> warnings = look.snapshot.warnings;
  std::ranges::move(queue_warnings(look.options(), look.snapshot.objects, look.snapshot.nodes),
                    std::back_inserter(warnings));
  std::erase_if(warnings, [&](const std::string& one) { return !warned_.insert(one).second; });
  warn(warnings);
  return look;
}

}  // namespace platoon
