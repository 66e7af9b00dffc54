#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/inquiry.h"
#include "cli/selector_text.h"
#include "explain/wording.h"
#include "kubeclient/stop_signal.h"
#include "model/text.h"

namespace platoon {
namespace {

struct JobsFlags {
  InquiryFlags inquiry;
  std::string selector;
  std::string queue;
  std::string user;
  std::string output = "table";
  bool watches = false;
};

JobSurvey chosen_jobs(Inquiry& inquiry, const JobsFlags& flags, const LabelSelector& selector,
                      const std::stop_token& stop) {
  const Inquiry::Look look = inquiry.look();
  JobSurvey survey = inquiry.is_one_namespace()
                         ? jobs_as_told(look.snapshot, inquiry.mirror()->news())
                         : survey_jobs(look.snapshot, look.options(), {.stop = stop});
  const std::string ns = inquiry.ns();
  const auto is_selected = [&](size_t pod) {
    return selector.matches(look.snapshot.pods[pod].labels);
  };
  std::erase_if(survey.jobs, [&](const JobRow& job) {
    return (!ns.empty() && job.ns() != ns) || (!flags.queue.empty() && job.queue != flags.queue) ||
           (!flags.user.empty() && job.user != flags.user) ||
           std::ranges::none_of(job.pods, is_selected);
  });
  return survey;
}

int print_jobs(const JobSurvey& survey, const JobsFlags& flags, bool has_namespace, bool is_first) {
  const auto plain = [&] {
    std::string text;
    if (flags.output == "name") {
      for (const JobRow& job : survey.jobs) text += printable(job.name) + '\n';
      return text;
    }
    text = aligned(to_cells(survey, {has_namespace, flags.output == "wide"}));
    return is_first ? text : text.substr(text.find('\n') + 1);
  };
  const std::string separator = flags.output == "yaml" && !is_first ? "---\n" : "";
  return print(separator +
               render(output_format(flags.output), plain, [&] { return to_json(survey); }));
}

// The jobs that are new or have changed, and those that have gone.
JobSurvey changes_between(const JobSurvey& before, JobSurvey after) {
  std::map<std::string_view, const JobRow*> gone;
  for (const JobRow& job : before.jobs) gone[job.name] = &job;
  const auto shown = [](const JobRow& job) {
    // A start that depends on the present time drifts with every look.
    const bool has_start = job.starts_by.has_value();
    return std::tuple(job.state, job.queue, job.gpus, job.place, job.reason, has_start);
  };
  std::erase_if(after.jobs, [&](const JobRow& job) {
    const auto old = gone.extract(job.name);
    return old && shown(*old.mapped()) == shown(job) &&
           std::chrono::abs(job.starts_by.value_or(Time()) -
                            old.mapped()->starts_by.value_or(Time())) < std::chrono::minutes(1);
  });
  for (const auto& [name, job] : gone)
    after.jobs.push_back(
        {.name = job->name, .queue = job->queue, .user = job->user, .created = job->created});
  return after;
}

int watch_jobs(Inquiry& inquiry, const JobsFlags& flags, const LabelSelector& selector,
               const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  JobSurvey last;
  for (bool is_first = true; !stop.stop_requested(); is_first = false) {
    const uint64_t version = inquiry.mirror()->version();
    const Clock::time_point start = Clock::now();
    JobSurvey survey = chosen_jobs(inquiry, flags, selector, stop);
    const JobSurvey changes = changes_between(last, survey);
    if (!stop.stop_requested() && (is_first || !changes.jobs.empty())) {
      if (const int status = print_jobs(changes, flags, inquiry.ns().empty(), is_first))
        return status;
    }
    last = std::move(survey);
    kube::sleep_for(Clock::now() - start, stop);
    while (kube::sleep_for(std::chrono::milliseconds(500), stop) &&
           inquiry.mirror()->version() == version &&
           Clock::now() < start + std::chrono::seconds(30)) {
    }
  }
  return 0;
}

int jobs_command(const JobsFlags& flags, const Registry& registry) {
  const Result<LabelSelector> selector = parse_selector(flags.selector);
  if (!selector) return complain(kBadInput, "-l: " + selector.error().message);
  // It must exist before any thread does.
  std::optional<kube::StopSignal> signal;
  if (flags.watches) signal.emplace();
  const std::stop_token stop = signal ? signal->source().get_token() : std::stop_token();
  auto inquiry = Inquiry::prepare(flags.inquiry, registry);
  if (!inquiry) return complain(inquiry.error());
  const std::string ns = inquiry->ns();
  if (const auto opened = inquiry->open(ns, stop); !opened) return complain(opened.error());
  if (flags.watches) return watch_jobs(*inquiry, flags, *selector, stop);

  const JobSurvey survey = chosen_jobs(*inquiry, flags, *selector, stop);
  const bool is_table = flags.output == "table" || flags.output == "wide";
  if (is_table && survey.jobs.empty()) {
    std::cerr << "No jobs" << (ns.empty() ? "" : " in the namespace " + printable(ns)) << ".\n";
    return 0;
  }
  const int status = print_jobs(survey, flags, ns.empty(), true);
  if (is_table && survey.jobs.back().state == Explanation::State::kWaiting)
    std::cerr << "\nSTART is a forecast. " << sentences(survey.assumptions) << '\n';
  return status;
}

}  // namespace

void add_jobs(CLI::App& app, Invocation& invocation) {
  const auto flags = std::make_shared<JobsFlags>();
  CLI::App* command = app.add_subcommand("jobs", "List the jobs that run or wait");
  add_inquiry_flags(*command, flags->inquiry);
  command->add_option("-l,--selector", flags->selector,
                      "Only jobs with a pod that has these labels");
  command->add_option("-q,--queue", flags->queue, "Only this queue's")->type_name("NAME");
  command->add_option("-u,--user", flags->user, "Only this user's")->type_name("NAME");
  command->add_flag("-w,--watch", flags->watches, "Then print each job that changes")
      ->excludes("FILE");
  command->add_option("-o,--output", flags->output)
      ->check(CLI::IsMember({"table", "wide", "name", "json", "yaml"}));
  command->callback(
      [flags, &invocation] { invocation.status = jobs_command(*flags, invocation.registry); });
}

}  // namespace platoon
