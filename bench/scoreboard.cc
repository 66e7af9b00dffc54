#include "scoreboard.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>
#include <vector>

namespace platoon::test {
namespace {

struct Target {
  std::string work;
  std::string ours;
  std::string yardstick;  // Empty if the limit is on the figure itself.
  double limit;
  bool is_floor = false;
};

std::vector<Target> targets() {
  std::vector<Target> all;
  for (const std::string objects : {"plain", "realistic"}) {
    const auto add = [&](const char* work, const char* figure, const char* other, double limit,
                         bool is_floor) {
      all.push_back({fmt::format("Backlog, {}: {}", objects, work),
                     fmt::format("{} platoon {}", objects, figure),
                     fmt::format("{} {} {}", objects, other, figure), limit, is_floor});
    };
    add("binds, to the bare client's", "binds:/s", "bare", 0.9, true);
    add("pods with the start, to kube-scheduler's", "pods:/s", "kube-scheduler", 4, true);
    add("CPU per pod, to kube-scheduler's", "CPU:s", "kube-scheduler",
        objects == "plain" ? 1.0 / 20 : 1.0 / 10, false);
    add("peak memory, to kube-scheduler's", "memory:B", "kube-scheduler", 1.0 / 6, false);
  }
  const std::string every_node = "plain kube-scheduler on every node CPU:s";
  const std::vector<Target> more = {
      {"CPU per decision, to kube-scheduler's on every node", "lone pods on 5000 nodes:s",
       every_node, 1.0 / 1000},
      {"The same with 500 shapes, mixed gangs and topology", "500 shapes:s", every_node, 1.0 / 200},
      {"A gang of 4,096 on 10,000 nodes, to one such pod", "gang of 4096 x 8:s", every_node, 3},
      {"CPU per pod on 100,000 nodes, to 10,000", "lone pods on 100000 nodes:s",
       "lone pods on 10000 nodes:s", 2},
      {"Memory on 100,000 nodes, to 10,000", "lone pods on 100000 nodes:B",
       "lone pods on 10000 nodes:B", 10},
      {"Preemption for 256 members, to placing them", "preempting:s", "not preempting:s", 10},
      {"A gang of 1,000, to the bare client", "large gang platoon:s", "large gang bare:s", 1.2},
      {"A gang of 8, from room appearing", "gang of 8:s", "", 0.1},
      {"The same on 5,000 nodes, while the worst jobs wait", "gang amid the worst:s", "", 0.1},
      {"Memory after a month of new names, to a week", "new names, month:B",
       "new names, first week:B", 1.05},
      {"Cold start, to downloading the lists", "cold start:s", "download:s", 1.5},
      {"Memory for pods with 10 KB of variables, to none", "with variables:B",
       "without variables:B", 1.1},
      {"A job behind 10,000 waiting pods, to none", "job behind a backlog:s", "job alone:s", 2},
      {"The same while they get their messages, at 50 writes a second", "job amid messages:s", "",
       1},
      {"Idle with that backlog, of a core", "idle:%", "", 1},
      {"Loading JSON, to kubectl printing it", "json load:s", "json kubectl:s", 1},
      {"Its peak memory, to the file", "json load:B", "json file:B", 1},
      {"Loading YAML, to kubectl printing it", "yaml load:s", "yaml kubectl:s", 1},
      {"Its peak memory, to the file", "yaml load:B", "yaml file:B", 1},
      {"Soak: memory in the last sixth, to the second", "soak end:B", "soak start:B", 1.05}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::map<std::string, std::vector<double>>& samples() {
  static std::map<std::string, std::vector<double>> by_figure;
  return by_figure;
}

double median_of(const std::string& figure) {
  std::vector<double>& all = samples().at(figure);
  std::ranges::sort(all);
  return (all[all.size() / 2] + all[(all.size() - 1) / 2]) / 2;
}

std::string digits(double value) {
  return value >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string ratio_text(double ratio) {
  return ratio > 0 && ratio < 0.25 ? "1/" + digits(1 / ratio) : digits(ratio);
}

// "12.1 ms (11.8-13)"
std::string with_spread(const std::string& figure) {
  const double median = median_of(figure);
  std::string unit = figure.substr(figure.rfind(':') + 1);
  double scale = 1;
  if (unit == "B") std::tie(unit, scale) = std::pair("MiB", 1.0 / (1 << 20));
  if (unit == "s" && median < 1e-3) std::tie(unit, scale) = std::pair("µs", 1e6);
  if (unit == "s" && median < 1) std::tie(unit, scale) = std::pair("ms", 1e3);
  const std::vector<double>& all = samples().at(figure);
  std::string text = digits(median * scale) + (unit.empty() ? "" : ' ' + unit);
  if (all.front() == all.back()) return text;
  return fmt::format("{} ({}-{})", text, digits(all.front() * scale), digits(all.back() * scale));
}

std::string row_of(const Target& target) {
  const bool is_ratio = !target.yardstick.empty();
  const double value = median_of(target.ours) / (is_ratio ? median_of(target.yardstick) : 1);
  const bool is_met = target.is_floor ? value >= target.limit : value <= target.limit;
  const std::string limit =
      is_ratio ? ratio_text(target.limit)
               : digits(target.limit) + ' ' + target.ours.substr(target.ours.rfind(':') + 1);
  return fmt::format("| {} | {} | {} | {} | {} {}{} |\n", target.work, with_spread(target.ours),
                     is_ratio ? with_spread(target.yardstick) : "",
                     is_ratio ? ratio_text(value) : "", target.is_floor ? "≥" : "≤", limit,
                     is_met ? "" : ", **missed**");
}

}  // namespace

void record(const std::string& figure, double sample) { samples()[figure].push_back(sample); }

std::string scoreboard() {
  std::string table =
      "| Work | Median (least-most) | Yardstick | Ratio | Target |\n"
      "| --- | --- | --- | --- | --- |\n";
  std::set<std::string> shown;
  for (const Target& target : targets()) {
    if (!samples().contains(target.ours) ||
        !(target.yardstick.empty() || samples().contains(target.yardstick)))
      continue;
    table += row_of(target);
    shown.insert({target.ours, target.yardstick});
  }
  for (const auto& [figure, all] : samples()) {
    if (shown.contains(figure)) continue;
    table += fmt::format("| {} | {} | | | |\n", figure.substr(0, figure.rfind(':')),
                         with_spread(figure));
  }
  return table;
}

void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error("it is not true that " + what);
}

}  // namespace platoon::test
