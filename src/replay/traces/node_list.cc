#include "replay/traces/node_list.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "model/text.h"
#include "replay/traces/row_reader.h"

namespace platoon {
namespace {

constexpr int kMostListedNodes = 100'000;
constexpr int kMostGpusOnNode = 1024;

Node roomy_node(std::string name, int gpus) {
  return node_of({std::move(name), 1024 * int64_t{1000}, int64_t{16} << 20, gpus});
}

Result<std::vector<Node>> read_philly_machines(const CsvTable& table) {
  const CsvColumn name = table.column("machineId");
  const CsvColumn gpus = table.column("number of GPUs");
  std::vector<Node> nodes;
  RowReader row(table);
  while (row.next()) {
    if (!row.has(name)) row.refuse(name, "");
    nodes.push_back(roomy_node(std::string(row.text(name)),
                               static_cast<int>(row.whole(gpus, 0, kMostGpusOnNode))));
  }
  return row.status().map([&] { return std::move(nodes); });
}

Result<std::vector<Node>> read_openb_machines(const CsvTable& table) {
  return read_openb_nodes(table).map([](const std::vector<OpenbNode>& listed) {
    std::vector<Node> nodes;
    std::ranges::transform(listed, std::back_inserter(nodes), node_of);
    return nodes;
  });
}

}  // namespace

Node node_of(const OpenbNode& listed) {
  Node node{.name = listed.name, .labels = {{kHostname, listed.name}}};
  if (!listed.model.empty()) node.labels = node.labels.with(kGpuModelLabel, listed.model);
  Resources size;
  set_amount(size, kCpu, listed.cpu_milli);
  set_amount(size, kMemory, listed.memory_mib << 20);
  set_amount(size, kPods, 1001);  // As in the openb experiment: it never binds.
  if (listed.gpus > 0) set_amount(size, kNvidiaGpu, listed.gpus);
  node.allocatable = std::move(size);
  return node;
}

Result<std::vector<Node>> nodes_from_shorthand(std::string_view text) {
  std::vector<int> sizes;
  for (const std::string& part :
       std::vector<std::string>(absl::StrSplit(std::string(text), absl::ByAnyChar(",+")))) {
    int count = 0;
    int gpus = 0;
    if (!RE2::FullMatch(part, R"( *(\d+) *[xX] *(\d+) *)", &count, &gpus) || count < 1)
      return fail(quote_text(text) + " is not a number of nodes and of their GPUs, such as 96x8");
    if (gpus > kMostGpusOnNode || count > kMostListedNodes - std::ssize(sizes)) {
      return fail(fmt::format("{} is over the limit of {} nodes of {} GPUs", quote_text(text),
                              kMostListedNodes, kMostGpusOnNode));
    }
    sizes.insert(sizes.end(), count, gpus);
  }
  // Padded, so that names sort as the nodes are numbered.
  const size_t width = std::to_string(sizes.size()).size();
  std::vector<Node> nodes;
  nodes.reserve(sizes.size());
  for (const int gpus : sizes)
    nodes.push_back(roomy_node(fmt::format("gpu-{:0{}}", nodes.size() + 1, width), gpus));
  return nodes;
}

Result<std::vector<Node>> read_node_list(const std::string& path) {
  const CsvFormat formats[] = {openb_node_format(),
                               {"a Philly machine list", {"machineId", "number of GPUs"}}};
  const Result<CsvTable> table = CsvTable::read(path, formats);
  if (!table) return fail(table.error());
  if (table->rows() > kMostListedNodes) {
    return fail(fmt::format("{}: row {}: the list is over the limit of {} nodes", table->file(),
                            table->line_of(kMostListedNodes), kMostListedNodes));
  }
  auto nodes = table->format() == 0 ? read_openb_machines(*table) : read_philly_machines(*table);
  std::set<std::string_view> names;
  for (size_t row = 0; nodes && row < nodes->size(); ++row) {
    if (names.insert((*nodes)[row].name).second) continue;
    return fail(fmt::format("{}: row {}: the node {} is there twice", table->file(),
                            table->line_of(row), quote_text((*nodes)[row].name)));
  }
  return nodes;
}

}  // namespace platoon
