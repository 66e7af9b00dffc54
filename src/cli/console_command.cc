#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/inquiry.h"
#include "console/file_feed.h"
#include "console/guard.h"
#include "console/live_feed.h"
#include "console/routes.h"
#include "kubeclient/stop_signal.h"
#include "live/state/usage_store.h"
#include "model/text.h"

namespace platoon {
namespace {

struct ConsoleFlags {
  InquiryFlags inquiry;
  std::string listen = "127.0.0.1:0";
};

Inquiry::Outcome<std::unique_ptr<console::Feed>> open_feed(Inquiry& inquiry,
                                                           const InquiryFlags& flags,
                                                           const Registry& registry,
                                                           const std::stop_token& stop) {
  if (!flags.files.empty()) {
    return console::open_files(flags.files, parse_timestamp(flags.now), inquiry.ns(),
                               SchedulerState{{inquiry.config().text}}.options(registry))
        .map_error([](const Error& error) {
          return Inquiry::Failure{kBadInput, error.message};
        });
  }
  const std::string ns = inquiry.ns();
  if (const auto opened = inquiry.open(ns, stop); !opened) return tl::unexpected(opened.error());
  const auto look = [&inquiry] {
    auto [snapshot, options] = inquiry.look();
    return console::Moment{
        std::move(snapshot), std::move(options),
        inquiry.is_one_namespace() ? std::optional(inquiry.mirror()->news()) : std::nullopt};
  };
  const auto usage = [&inquiry, &flags](Day first, Day last) -> Result<DailyUsage> {
    const auto scheduler = find_scheduler(inquiry.client(), flags.cluster.named_scheduler(),
                                          inquiry.config(), kUsageTopic);
    if (!scheduler) return fail(scheduler.error());
    if (!*scheduler) return DailyUsage();
    return load_usage(inquiry.client(), **scheduler, first, last).map([](UsageReport report) {
      return std::move(report.days);
    });
  };
  return console::follow_cluster({inquiry.client(), *inquiry.mirror(), ns.empty() ? "default" : ns,
                                  inquiry.is_one_namespace(), look, usage});
}

int console_command(const ConsoleFlags& flags, const Registry& registry) {
  const Result<kube::Url> address = serve::parse_address(flags.listen);
  if (!address) return complain(kBadInput, "--listen: " + address.error().message);
  const std::string not_loopback =
      "--listen: " + quote_text(flags.listen) +
      " is not on loopback. The console shows all that your credentials can read, so reach it "
      "from another machine through a tunnel, such as ssh -L";
  if (!console::is_loopback_host(address->host)) return complain(kBadInput, not_loopback);
  // It must exist before any thread does.
  kube::StopSignal signal;
  const std::stop_token stop = signal.source().get_token();
  auto inquiry = Inquiry::prepare(flags.inquiry, registry);
  if (!inquiry) return complain(inquiry.error());
  const auto feed = open_feed(*inquiry, flags.inquiry, registry, stop);
  if (!feed) return complain(feed.error());

  const Result<std::string> token = console::make_token();
  if (!token) return complain(kFailure, token.error().message);
  const Result<serve::Listener> listener = serve::listen_on(*address);
  if (!listener) return complain(kFailure, listener.error().message);
  if (!listener->is_loopback()) return complain(kBadInput, not_loopback);
  const auto server = serve::Server::start(*listener, console::routes(**feed, *token));
  if (!server) return complain(kFailure, server.error().message);
  std::cerr << "Open this address, and keep it to yourself. Ctrl-C stops the console.\n";
  // A browser sends no fragment to any server.
  if (const int status =
          print("http://" + listener->address.host_and_port() + "/#token=" + *token + '\n'))
    return status;
  while (kube::sleep_for(std::chrono::hours(1), stop)) {
  }
  return 0;
}

}  // namespace

void add_console(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<ConsoleFlags>();
  CLI::App* command =
      app.add_subcommand("console", "Show the map, the line and the queues in a browser");
  add_inquiry_flags(*command, flags->inquiry);
  command->add_option("--listen", flags->listen, "On loopback. Default: a free port of 127.0.0.1")
      ->type_name("HOST:PORT");
  command->callback(
      [flags, &invocation] { invocation.status = console_command(*flags, invocation.registry); });
}

}  // namespace platoon
