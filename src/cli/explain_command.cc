// `explain` and `queues`.

#include <CLI/CLI.hpp>

#include "cli/inquiry.h"
#include "explain/queues.h"
#include "model/text.h"

namespace platoon {
namespace {

struct ExplainFlags {
  InquiryFlags inquiry;
  std::string target;
  OutputFormat output = OutputFormat::kPlain;
};

int explain_command(const ExplainFlags& flags, const Registry& registry) {
  auto inquiry = Inquiry::prepare(flags.inquiry, registry);
  if (!inquiry) return complain(inquiry.error());
  std::string target = flags.target;
  if (target.find('/') == std::string::npos) {
    if (inquiry->ns().empty())
      return complain(kBadInput, quote_text(target) + " is not NAMESPACE/NAME, and there is no -n");
    target = inquiry->ns() + '/' + target;
  }
  if (const auto opened = inquiry->open(target.substr(0, target.find('/'))); !opened)
    return complain(opened.error());
  const auto [snapshot, options] = inquiry->look(target);
  const Result<Explanation> found =
      inquiry->is_one_namespace() ? explain_as_told(target, snapshot, inquiry->mirror()->news())
                                  : explain(target, snapshot, options);
  if (!found) return complain(kBadInput, found.error().message);
  return print(render(
      flags.output, [&] { return to_text(*found); }, [&] { return to_json(*found); }));
}

int queues_command(const ExplainFlags& flags, const Registry& registry) {
  auto inquiry = Inquiry::prepare(flags.inquiry, registry);
  if (!inquiry) return complain(inquiry.error());
  if (const auto opened = inquiry->open(""); !opened) return complain(opened.error());
  const auto [snapshot, options] = inquiry->look();
  const std::vector<QueueRow> rows = survey_queues(snapshot, options);
  return print(render(
      flags.output, [&] { return to_table(rows); }, [&] { return to_json(rows); }));
}

}  // namespace

void add_explain(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<ExplainFlags>();
  CLI::App* command = app.add_subcommand("explain", "Say why a job waits, and what would start it");
  command->add_option("NAME", flags->target, "[NAMESPACE/]NAME of a gang, a pod or a workload")
      ->required();
  add_inquiry_flags(*command, flags->inquiry);
  add_output_flag(*command, "text", flags->output);
  command->callback(
      [flags, &invocation] { invocation.status = explain_command(*flags, invocation.registry); });
}

void add_queues(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<ExplainFlags>();
  CLI::App* command = app.add_subcommand("queues", "Show each queue's use, share and backlog");
  add_inquiry_flags(*command, flags->inquiry);
  add_output_flag(*command, "table", flags->output);
  command->callback(
      [flags, &invocation] { invocation.status = queues_command(*flags, invocation.registry); });
}

}  // namespace platoon
