#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/text.h"
#include "replay/figures/output.h"

namespace platoon {
namespace {

constexpr int kMostWaitersShown = 5;

std::string percent_text(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", 100 * *share) : "-";
}

std::string amount_text(std::optional<double> amount) {
  return amount ? fmt::format("{:.{}f}", *amount, *amount > 0 && *amount < 100 ? 2 : 0) : "-";
}

std::string summary_table(std::span<const ReplayRun> runs) {
  TextRows rows = {{""},
                   {"Utilization"},
                   {"  less what was lost"},
                   {"Fragmentation"},
                   {"GPU-hours lost to half-started gangs"},
                   {"GPU-hours lost to preemption"},
                   {"GPU-hours lost to faults"},
                   {"GPU-hours lost to moves"},
                   {"Interruptions"},
                   {"Moves"},
                   {"Hours of large jobs beside free GPUs"},
                   {"Goodput"},
                   {"Restarts"},
                   {"Jobs left waiting"},
                   {"Nodes per gang"},
                   {"Racks per gang"},
                   {"Gangs in the fewest racks"}};
  const bool has_moves =
      std::ranges::any_of(runs, [](const ReplayRun& run) { return run.figures.moves > 0; });
  for (const auto& [history, figures] : runs) {
    const LocalityFigures& locality = figures.locality;
    const std::string cells[] = {
        printable(history.config),
        percent_text(figures.utilization),
        percent_text(figures.useful_utilization),
        percent_text(figures.fragmentation),
        amount_text(figures.gpu_hours_half_started),
        history.is_recorded ? "-" : amount_text(figures.gpu_hours_preempted),
        history.has_faults ? amount_text(figures.gpu_hours_failed) : "-",
        has_moves ? amount_text(figures.gpu_hours_moved) : "-",
        history.has_faults ? std::to_string(figures.interruptions) : "-",
        has_moves ? std::to_string(figures.moves) : "-",
        has_moves ? amount_text(figures.hours_beside_free_gpus) : "-",
        history.has_faults || (has_moves && !history.is_recorded) ? percent_text(figures.goodput)
                                                                  : "-",
        history.is_recorded ? "-" : std::to_string(figures.restarts),
        std::to_string(figures.left_waiting),
        locality.gangs > 0 ? amount_text(locality.mean_nodes) : "-",
        amount_text(locality.mean_racks),
        percent_text(locality.in_fewest_racks)};
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(cells[i]);
  }
  std::erase_if(rows,
                [&](const auto& row) { return std::ranges::count(row, "-") == std::ssize(runs); });
  return lay_out(rows, 1);
}

std::vector<std::string> wait_cells(const WaitFigures& waits, const History& history) {
  const auto time = [&](Duration wait) {
    return waits.never_started < waits.jobs ? span_text(wait) : "-";
  };
  return {printable(waits.name),
          printable(history.config),
          std::to_string(waits.jobs),
          std::to_string(waits.never_started),
          time(waits.median),
          time(waits.p95),
          time(waits.max)};
}

std::string size_table(std::span<const ReplayRun> runs) {
  TextRows rows = {{"GPUS", "CONFIG", "JOBS", "NEVER RAN", "MEDIAN WAIT", "P95", "MAX"}};
  // Every run has the same jobs, and so the same sizes.
  for (size_t size = 0; size < runs[0].figures.by_size.size(); ++size) {
    for (const auto& [history, figures] : runs)
      rows.push_back(wait_cells(figures.by_size[size], history));
  }
  for (const auto some : {&Figures::large, &Figures::all}) {
    for (const auto& [history, figures] : runs) {
      if ((figures.*some).jobs > 0) rows.push_back(wait_cells(figures.*some, history));
    }
  }
  return rows.size() > 1 ? lay_out(rows, 2) : "";
}

std::string queue_table(std::span<const ReplayRun> runs) {
  TextRows rows;
  for (const auto& [history, figures] : runs) {
    for (const QueueFigures& queue : figures.by_queue) {
      auto& row = rows.emplace_back(wait_cells(queue.waits, history));
      row.insert(row.end(), {amount_text(queue.gpu_hours), amount_text(queue.share_gpu_hours),
                             amount_text(queue.owed_gpu_hours)});
    }
  }
  const auto queue_of = [](const auto& row) { return row[0]; };
  if (std::ranges::count(rows, QueueSpec::kDefault, queue_of) == std::ssize(rows)) return "";
  std::ranges::stable_sort(rows, {}, queue_of);
  rows.insert(rows.begin(), {"QUEUE", "CONFIG", "JOBS", "NEVER RAN", "MEDIAN WAIT", "P95", "MAX",
                             "GPU-HOURS", "SHARE", "OWED"});
  return lay_out(rows, 2);
}

std::string waiters_text(const Scenario& scenario, const ReplayRun& run) {
  const auto& [history, figures] = run;
  std::string text;
  if (history.ending == History::Ending::kDeadlock) {
    text +=
        fmt::format("\n{} ends in a deadlock. Half-started gangs that hold nodes for good: {}\n",
                    printable(history.config), figures.left_half_started);
  } else if (history.ending == History::Ending::kLivelock) {
    text += fmt::format("\n{} was stopped: evictions went on while no job finished\n",
                        printable(history.config));
  }
  if (figures.left_waiting == 0 || history.is_recorded) return text;
  text += fmt::format("\nLeft waiting under {}:\n", printable(history.config));
  int shown = 0;
  // The half-started ones first, since the others may only be stuck behind them.
  for (const bool is_half_started : {true, false}) {
    for (size_t i = 0; i < history.jobs.size() && shown < kMostWaitersShown; ++i) {
      const JobOutcome& job = history.jobs[i];
      if (!job.is_waiting || job.is_half_started != is_half_started) continue;
      text += fmt::format("  {} ({} GPUs{}): {}\n", printable(scenario.jobs[i].name),
                          scenario.jobs[i].gpus, is_half_started ? ", half started" : "",
                          printable(job.why_waiting));
      ++shown;
    }
  }
  if (shown < figures.left_waiting)
    text += fmt::format("  and {} more; -o json lists them\n", figures.left_waiting - shown);
  return text;
}

}  // namespace

std::string lay_out(const TextRows& rows, size_t names) {
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "\n";
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += i < names ? fmt::format("{:<{}}  ", row[i], widths[i])
                        : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string span_text(Duration span) {
  const double seconds = std::chrono::duration<double>(span).count();
  if (seconds < 120) return fmt::format("{:.0f}s", seconds);
  if (seconds < 7200) return fmt::format("{:.0f}m", seconds / 60);
  if (seconds < 100 * 3600) return fmt::format("{:.1f}h", seconds / 3600);
  return fmt::format("{:.1f}d", seconds / 86400);
}

std::string to_table(const Scenario& scenario, std::span<const ReplayRun> runs) {
  int64_t gpus = 0;
  for (const Node& node : scenario.nodes) gpus += gpus_in(node.allocatable, scenario.gpu_resources);
  std::string text =
      fmt::format("Jobs: {}  Nodes: {}  GPUs: {}  Span: {}\n", scenario.jobs.size(),
                  scenario.nodes.size(), gpus, span_text(scenario.end - scenario.begin));
  text += summary_table(runs) + size_table(runs) + queue_table(runs);
  for (const ReplayRun& run : runs) text += waiters_text(scenario, run);
  return text;
}

}  // namespace platoon
