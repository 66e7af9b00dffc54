#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "model/text.h"
#include "sim/output.h"

namespace platoon {
namespace {

using Row = std::vector<std::string>;

constexpr size_t kMostNodesNamed = 4;
constexpr size_t kLineWidth = 100;

// A gang or a lone pod, or those of its pods that wait for the same cause.
struct Entry {
  std::string name;
  int pods = 0;
  std::set<std::string> nodes;
  std::string detail;
  std::string reason;
};

class Entries {
 public:
  Entry& count(const PodRef& pod, const std::string& cause = "") {
    const std::string name = pod.group.empty() ? pod.key() : pod.group;
    const auto [place, added] = places_.try_emplace({name, pod.group.empty(), cause}, all.size());
    if (added) all.push_back({name});
    ++all[place->second].pods;
    return all[place->second];
  }

  std::vector<Entry> all;

 private:
  std::map<std::tuple<std::string, bool, std::string>, size_t> places_;
};

std::vector<std::string> aligned(std::vector<Row> rows) {
  std::vector<size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::vector<std::string> lines;
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}   ", row[i], widths[i]);
    lines.push_back(line.erase(line.find_last_not_of(' ') + 1) + '\n');
  }
  return lines;
}

std::string joined(const std::vector<Row>& rows) {
  return fmt::format("{}", fmt::join(aligned(rows), ""));
}

// Indented, and broken between sentences where it is long.
std::string paragraph(const std::string& message) {
  const std::string text = printable(message);
  std::string lines;
  for (std::string_view left = text; !left.empty();) {
    size_t end = left.size() <= kLineWidth - 4 ? left.size() : left.rfind(". ", kLineWidth - 5);
    if (end == std::string_view::npos) end = left.find(". ");
    end = std::min(end, left.size() - 1) + 1;
    lines += fmt::format("    {}\n", left.substr(0, end));
    left.remove_prefix(std::min(end + 1, left.size()));
  }
  return lines;
}

std::string node_list(const std::set<std::string>& nodes) {
  std::vector<std::string> named(nodes.begin(), nodes.end());
  if (named.size() <= kMostNodesNamed) return fmt::format("{}", fmt::join(named, ", "));
  named.resize(kMostNodesNamed - 1);
  return fmt::format("{} and {} more", fmt::join(named, ", "), nodes.size() - named.size());
}

std::string node_table(const Row& heading, const Entries& entries) {
  std::vector<Row> rows = {heading};
  for (const Entry& entry : entries.all)
    rows.push_back({entry.name, std::to_string(entry.pods), node_list(entry.nodes), entry.detail});
  return joined(rows);
}

std::string placed_table(const std::vector<Placement>& placements) {
  Entries entries;
  for (const Placement& placement : placements) {
    Entry& entry = entries.count(placement.bind.pod);
    entry.nodes.insert(placement.bind.node);
    entry.detail = placement.bind.locality;
    if (placement.bind.pod.group.empty() && !placement.gpus.empty()) {
      entry.detail = fmt::format("GPU {}{}{}", fmt::join(placement.gpus, ","),
                                 entry.detail.empty() ? "" : "; ", entry.detail);
    }
  }
  return node_table({"PLACED", "PODS", "NODES", "GOT"}, entries);
}

std::string preempted_table(const std::vector<Eviction>& evictions) {
  Entries entries;
  for (const Eviction& eviction : evictions) {
    for (const Victim& victim : eviction.victims) {
      Entry& entry = entries.count(victim.pod, eviction.beneficiary);
      entry.nodes.insert(victim.node);
      entry.detail = eviction.beneficiary;
    }
  }
  return node_table({"PREEMPTED", "PODS", "NODES", "FOR"}, entries);
}

std::string moved_table(const std::vector<PodMove>& moves) {
  Entries from;
  Entries to;
  for (const PodMove& move : moves) {
    Entry& entry = from.count(move.pod, move.beneficiary);
    entry.nodes.insert(move.from);
    entry.detail = move.beneficiary;
    to.count(move.pod, move.beneficiary).nodes.insert(move.to);
  }
  std::vector<Row> rows = {{"MOVED", "PODS", "FROM", "TO", "FOR"}};
  for (size_t i = 0; i < from.all.size(); ++i) {
    const Entry& entry = from.all[i];
    rows.push_back({entry.name, std::to_string(entry.pods), node_list(entry.nodes),
                    node_list(to.all[i].nodes), entry.detail});
  }
  return joined(rows);
}

std::string pending_table(const std::vector<Wait>& pending) {
  Entries entries;
  for (const Wait& wait : pending) {
    Entry& entry = entries.count(wait.pod, wait.status.message);
    entry.reason = to_string(wait.status.reason);
    entry.detail = wait.status.message;
  }
  std::vector<Row> rows = {{"PENDING", "PODS", "REASON"}};
  for (const Entry& entry : entries.all) {
    rows.push_back({entry.name, std::to_string(entry.pods), entry.reason});
  }
  const std::vector<std::string> lines = aligned(rows);
  std::string table = lines.front();
  for (size_t i = 0; i < entries.all.size(); ++i) {
    table += lines[i + 1];
    // A run of entries with one message shows it once, at its end.
    const std::string& message = entries.all[i].detail;
    if (i + 1 == entries.all.size() || entries.all[i + 1].detail != message)
      table += paragraph(message);
  }
  return table;
}

Row usage_row(const std::string& name, const GpuUsage& usage) {
  return {name, fmt::format("{:.10g} of {}", usage.allocated.as_double(), usage.gpus.floor()),
          fmt::format("{:.1f}%", 100 * usage.utilization()),
          fmt::format("{:.3f}", usage.fragmentation()), std::to_string(usage.free_nodes)};
}

}  // namespace

std::string to_table(const Simulation& simulation, const std::optional<Timing>& timing) {
  std::string text;
  if (!simulation.placements.empty()) text += placed_table(simulation.placements) + '\n';
  if (!simulation.preemptions.empty()) text += preempted_table(simulation.preemptions) + '\n';
  if (!simulation.moves.empty()) text += moved_table(simulation.moves) + '\n';
  if (!simulation.pending.empty()) text += pending_table(simulation.pending) + '\n';
  text += joined({{"", "GPUS IN USE", "UTILIZATION", "FRAGMENTATION", "FREE NODES"},
                  usage_row("before", simulation.before),
                  usage_row("after", simulation.after)});
  text += fmt::format("\nPods placed: {}. Pods pending: {}.\n", simulation.placements.size(),
                      simulation.pending.size());
  if (timing) {
    text += fmt::format("Loaded in {:.3f} s, decided in {:.3f} s.\n", timing->load_seconds,
                        timing->decide_seconds);
  }
  return text;
}

}  // namespace platoon
