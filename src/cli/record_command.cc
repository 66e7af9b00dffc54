#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "cli/cluster_flags.h"
#include "kubeclient/stop_signal.h"
#include "model/duration.h"
#include "model/text.h"
#include "record/recorder.h"
#include "record/recording_file.h"

namespace platoon {
namespace {

struct RecordFlags {
  std::string to;
  ClusterFlags cluster;
  std::string duration = "0";
  RecordOptions options;
};

int record_command(RecordFlags flags) {
  const Duration duration = parse_duration(flags.duration).value_or(Duration::min());
  if (duration < Duration::zero() || duration > std::chrono::days(366)) {
    return complain(kBadInput, "--duration: " + quote_text(flags.duration) +
                                   " is not a duration such as 90s, 2h30m or 7d, of up to a year");
  }
  if (flags.to.empty()) return complain(kBadInput, "--to: the file's name is empty");
  flags.options.duration = duration;
  flags.options.warn = [](const std::string& text) { warn({text}); };
  const auto client = connect(flags.cluster);
  if (!client) return complain(kBadInput, client.error().message);
  const Result<std::unique_ptr<RecordingFile>> created = RecordingFile::create(flags.to);
  if (!created) return complain(kBadInput, created.error().message);
  RecordingFile& file = **created;

  // With this signal ignored, a limit on file size fails a write instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  kube::StopSignal stop;
  const RecordSink sink{[&](std::string line) { return file.write(std::move(line)); },
                        [&] { return file.flush(); }};
  const Result<RecordCounts> counts =
      record(**client, flags.options, sink, stop.source().get_token());
  if (const Result<void> done = counts ? file.finish() : fail(counts.error()); !done) {
    return complain(kFailure, done.error().message +
                                  (file.kept_at().empty()
                                       ? ""
                                       : "; what was recorded is in " + printable(file.kept_at())));
  }
  std::cerr << "Recorded " << counts->objects << " objects and " << counts->events << " events to "
            << printable(flags.to) << '\n';
  return 0;
}

}  // namespace

void add_record(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<RecordFlags>();
  CLI::App* command =
      app.add_subcommand("record", "Save a snapshot of a cluster, and what follows");
  command->add_option("--to", flags->to, "Gzipped if it ends in .gz")
      ->type_name("FILE")
      ->required();
  add_connection_flags(*command, flags->cluster);
  command
      ->add_option("--duration", flags->duration, "Also save the events of this long, such as 2h")
      ->type_name("DURATION");
  CLI::Option* anonymize = command->add_flag("--anonymize", flags->options.anonymize,
                                             "Replace names; placements stay the same");
  command
      ->add_option("--keep", flags->options.kept_names,
                   "Names to leave, such as a configuration's queues")
      ->type_name("NAME")
      ->delimiter(',')
      ->needs(anonymize);
  command->callback([flags, &invocation] { invocation.status = record_command(*flags); });
}

}  // namespace platoon
