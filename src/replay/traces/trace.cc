#include "replay/traces/trace.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "model/queue_name.h"
#include "model/resources.h"
#include "model/text.h"
#include "replay/traces/openb.h"
#include "replay/traces/row_reader.h"

namespace platoon {
namespace {

constexpr int kMostTraceMembers = 100'000;
constexpr int kMostTraceGpus = 100'000;

void count_from_first_job(Trace& trace) {
  if (trace.jobs.empty()) return;
  const Duration first = std::ranges::min_element(trace.jobs, {}, &TraceJob::submit)->submit;
  for (TraceJob& job : trace.jobs) job.submit -= first;
}

std::string job_name(const RowReader& row, CsvColumn name) {
  return row.has(name) ? std::string(row.text(name)) : fmt::format("row-{}", row.line());
}

// A misspelt optional column would change the result without a word.
void warn_of_other_columns(const CsvTable& table, const std::vector<CsvColumn>& known,
                           Trace& trace) {
  for (int i = 0; i < std::ssize(table.header()); ++i) {
    if (table.header()[i].empty() || std::ranges::count(known, i, &CsvColumn::index) > 0) continue;
    trace.warnings.push_back(
        fmt::format("{}: the column {} is ignored", table.file(), quote_text(table.header()[i])));
  }
}

void warn_of_like_queues(const CsvTable& table, Trace& trace) {
  std::map<std::string, std::set<std::string>> spellings;
  for (const TraceJob& job : trace.jobs) {
    std::string key = absl::AsciiStrToLower(job.queue);
    std::erase_if(key, absl::ascii_ispunct);
    spellings[key].insert(job.queue);
  }
  for (const auto& [key, names] : spellings) {
    if (names.size() < 2) continue;
    trace.warnings.push_back(fmt::format("{}: {} and {} count as different queues", table.file(),
                                         quote_text(*names.begin()), quote_text(*names.rbegin())));
  }
}

Result<Trace> read_own_trace(const CsvTable& table) {
  std::vector<CsvColumn> known;
  const auto column = [&](std::string_view name) { return known.emplace_back(table.column(name)); };
  const CsvColumn name = column("name");
  const CsvColumn submit = column("submit");
  const CsvColumn duration = column("duration");
  const CsvColumn members = column("members");
  const CsvColumn gpus = column("gpus");
  const CsvColumn cpu = column("cpu");
  const CsvColumn memory = column("memory");
  const CsvColumn priority = column("priority");
  const CsvColumn queue = column("queue");
  const CsvColumn user = column("user");
  const CsvColumn expected = column("expected_runtime");
  Trace trace;
  warn_of_other_columns(table, known, trace);
  RowReader row(table);
  bool has_dates = false;
  while (row.next()) {
    if (trace.jobs.empty()) has_dates = row.is_date(submit);
    TraceJob job{job_name(row, name),
                 has_dates ? row.date(submit).time_since_epoch() : row.duration(submit),
                 row.duration(duration), static_cast<int>(row.whole(members, 1, kMostTraceMembers)),
                 static_cast<int>(row.whole(gpus, 0, kMostTraceGpus))};
    if (row.has(cpu)) job.cpu_millis = row.amount(cpu, kCpu);
    if (row.has(memory)) job.memory_bytes = row.amount(memory, kMemory);
    using Limits = std::numeric_limits<int32_t>;
    if (row.has(priority))
      job.priority = static_cast<int32_t>(row.whole(priority, Limits::min(), Limits::max()));
    job.queue = queue_name(row.text(queue));
    job.user = row.text(user);
    if (row.has(expected)) job.expected_runtime = row.duration(expected);
    if (job.expected_runtime == Duration::zero()) job.expected_runtime.reset();
    trace.jobs.push_back(std::move(job));
  }
  warn_of_like_queues(table, trace);
  if (has_dates) count_from_first_job(trace);
  return row.status().map([&] { return std::move(trace); });
}

Result<Trace> read_itp_trace(const CsvTable& table) {
  const CsvColumn name = table.column("job_id");
  const CsvColumn submit = table.column("submission_time");
  const CsvColumn duration = table.column("duration");
  const CsvColumn gpus = table.column("num_gpu");
  Trace trace;
  RowReader row(table);
  while (row.next()) {
    trace.jobs.push_back({.name = job_name(row, name),
                          .submit = row.duration(submit),
                          .duration = row.duration(duration),
                          .gpus = static_cast<int>(row.whole(gpus, 0, kMostTraceGpus))});
  }
  return row.status().map([&] { return std::move(trace); });
}

Result<Trace> read_philly_trace(const CsvTable& table) {
  const CsvColumn submit = table.column("timestamp");
  const CsvColumn duration = table.column("duration");
  const CsvColumn gpus = table.column("num_gpus");
  const CsvColumn tenant = table.column("cluster");
  Trace trace;
  RowReader row(table);
  while (row.next()) {
    trace.jobs.push_back({.name = fmt::format("job-{}", trace.jobs.size() + 1),
                          .submit = row.date(submit).time_since_epoch(),
                          .duration = row.duration(duration),
                          .gpus = static_cast<int>(row.whole(gpus, 0, kMostTraceGpus)),
                          .queue = queue_name(row.text(tenant))});
  }
  count_from_first_job(trace);
  return row.status().map([&] { return std::move(trace); });
}

Result<Trace> read_openb_trace(const CsvTable& table) {
  Result<std::vector<OpenbPod>> pods = read_openb_pods(table);
  if (!pods) return fail(pods.error());
  Trace trace;
  int fractions = 0;
  for (OpenbPod& pod : *pods) {
    if (!pod.created || !pod.deleted)
      return fail(table.file() + ": a replay needs the columns creation_time and deletion_time");
    if (pod.num_gpu > 0 && pod.gpu_milli < 1000) ++fractions;
    trace.jobs.push_back({.name = std::move(pod.name),
                          .submit = *pod.created,
                          .duration = *pod.deleted - pod.scheduled.value_or(*pod.created),
                          .members = 1,
                          .gpus = pod.num_gpu,
                          .cpu_millis = pod.cpu_milli,
                          .memory_bytes = pod.memory_mib << 20,
                          .gpu_models = std::move(pod.gpu_spec)});
  }
  if (fractions > 0) {
    trace.warnings.push_back(fmt::format("{}: {} pods ask for part of a GPU, and get a whole one",
                                         table.file(), fractions));
  }
  return trace;
}

}  // namespace

Result<Trace> read_trace(const std::string& path) {
  const CsvFormat formats[] = {
      {"a platoon trace", {"name", "submit", "duration", "members", "gpus"}},
      {"an ITP trace", {"job_id", "submission_time", "duration", "num_gpu"}},
      {"a Philly trace", {"timestamp", "duration", "num_gpus", "cluster"}},
      openb_pod_format()};
  constexpr std::array kReaders = {read_own_trace, read_itp_trace, read_philly_trace,
                                   read_openb_trace};
  return CsvTable::read(path, formats).and_then([&](const CsvTable& table) {
    return kReaders[table.format()](table).map([&](Trace trace) {
      trace.file = table.file();
      for (size_t i = 0; i < trace.jobs.size(); ++i) trace.jobs[i].row = table.line_of(i);
      return trace;
    });
  });
}

}  // namespace platoon
