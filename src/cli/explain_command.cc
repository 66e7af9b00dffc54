// `explain` and `queues`, which ask about files or a live cluster.

#include <CLI/CLI.hpp>
#include <filesystem>
#include <fstream>

#include "cli/commands.h"
#include "cli/queue_warnings.h"
#include "explain/queues.h"
#include "kubeclient/logging.h"
#include "model/text.h"
#include "record/recorder.h"

namespace platoon {
namespace {

struct InquiryFlags {
  std::string target;
  std::vector<std::string> files;
  std::string config;
  std::string kubeconfig;
  OutputFormat output = OutputFormat::kPlain;
  std::string now;
};

using Answer = std::function<Result<std::string>(const Snapshot&, const OptionsFactory&)>;

void add_inquiry_flags(CLI::App& command, InquiryFlags& flags, const std::string& plain_output) {
  CLI::Option* files = command.add_option(
      "FILE", flags.files,
      "Files or folders of Kubernetes objects, or -; without any, the live cluster");
  add_config_flag(command, flags.config);
  add_kubeconfig_flag(command, flags.kubeconfig);
  add_output_flag(command, plain_output, flags.output);
  command.add_option("--now", flags.now, "Default: the latest time in the snapshot")
      ->type_name("TIME")
      ->needs(files);
}

// Each run of the engine needs the configuration anew, and a pipe can be read only once.
std::function<Result<Config>()> config_loader(const std::string& path, const Registry& registry) {
  std::error_code error;
  if (path != "-" && !std::filesystem::is_fifo(path, error))
    return [path, &registry] { return load_config(path, registry); };
  std::ifstream pipe(path == "-" ? "/dev/stdin" : path);
  return [text = std::string(std::istreambuf_iterator<char>(pipe), {}), &registry] {
    return parse_config(text, registry);
  };
}

// In a live cluster platoon does not place the pending pods of other schedulers, so they must take
// no room in the answer. The pods that the user asks about are kept, with a warning.
void drop_foreign_pods(Snapshot& snapshot, const SchedulerOptions& options,
                       const std::string& target) {
  std::set<std::string> schedulers;
  for (const Profile& profile : options.profiles) schedulers.insert(profile.scheduler_name);
  for (const Pod* pod : pods_named(target, snapshot)) {
    if (pod->node_name.empty() && schedulers.insert(pod->scheduler_name).second) {
      snapshot.warnings.push_back(
          printable(pod->key()) + " names the scheduler " + quote_text(pod->scheduler_name) +
          ", which is no profile of the configuration; this is what platoon would do in its place");
    }
  }
  std::erase_if(snapshot.pods, [&](const Pod& pod) {
    return pod.node_name.empty() && !schedulers.contains(pod.scheduler_name);
  });
}

int inquire(const InquiryFlags& flags, const Registry& registry, const Answer& answer) {
  const std::optional<Time> now = parse_timestamp(flags.now);
  if (!now && !flags.now.empty())
    return complain(kBadInput, "--now: " + quote_text(flags.now) +
                                   " is not a time such as 2025-03-01T12:00:00Z");
  const std::function<Result<Config>()> load = config_loader(flags.config, registry);
  const Result<Config> config = load();
  if (!config) return complain(kBadInput, config.error().message);
  warn(config->warnings);

  Result<Snapshot> snapshot;
  if (flags.files.empty()) {
    set_up_logging({});
    const auto client = kube::load_connection(flags.kubeconfig.empty() ? config->client.kubeconfig
                                                                       : flags.kubeconfig)
                            .and_then([](kube::Connection connection) {
                              return kube::Client::create(std::move(connection));
                            });
    if (!client) return complain(kBadInput, client.error().message);
    snapshot = take_snapshot(**client);
    if (snapshot) drop_foreign_pods(*snapshot, config->scheduler, flags.target);
  } else {
    snapshot = load_snapshot(flags.files, now);
  }
  if (!snapshot)
    return complain(flags.files.empty() ? kFailure : kBadInput, snapshot.error().message);
  warn(snapshot->warnings);
  warn(queue_warnings(config->scheduler, snapshot->objects, snapshot->nodes));
  try {
    const Result<std::string> text = answer(*snapshot, [&] { return load().value().scheduler; });
    return text ? print(*text) : complain(kBadInput, text.error().message);
  } catch (const tl::bad_expected_access<Error>& changed) {
    return complain(kBadInput, changed.error().message);
  }
}

}  // namespace

void add_explain(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<InquiryFlags>();
  CLI::App* command = app.add_subcommand("explain", "Say why a job waits, and what would start it");
  command->add_option("NAME", flags->target, "NAMESPACE/NAME of a gang, a pod or a workload")
      ->required()
      ->check([](const std::string& name) {
        return name.find('/') != std::string::npos ? ""
                                                   : quote_text(name) + " is not NAMESPACE/NAME";
      });
  add_inquiry_flags(*command, *flags, "text");
  command->callback([flags, &invocation] {
    invocation.status = inquire(
        *flags, invocation.registry, [&](const Snapshot& snapshot, const OptionsFactory& options) {
          return explain(flags->target, snapshot, options).map([&](const Explanation& found) {
            return render(
                flags->output, [&] { return to_text(found); }, [&] { return to_json(found); });
          });
        });
  });
}

void add_queues(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<InquiryFlags>();
  CLI::App* command = app.add_subcommand("queues", "Show each queue's use, share and backlog");
  add_inquiry_flags(*command, *flags, "table");
  command->callback([flags, &invocation] {
    invocation.status = inquire(
        *flags, invocation.registry, [&](const Snapshot& snapshot, const OptionsFactory& options) {
          const std::vector<QueueRow> rows = survey_queues(snapshot, options);
          return render(
              flags->output, [&] { return to_table(rows); }, [&] { return to_json(rows); });
        });
  });
}

}  // namespace platoon
