#include "replay/traces/openb.h"

#include <absl/strings/str_split.h>

#include "replay/traces/row_reader.h"

namespace platoon {
namespace {

constexpr int64_t kMostOpenbAmount = 1'000'000'000;
constexpr int64_t kMostOpenbGpus = 1024;

}  // namespace

CsvFormat openb_node_format() {
  return {"an openb node list", {"sn", "cpu_milli", "memory_mib", "gpu", "model"}};
}

CsvFormat openb_pod_format() {
  return {"an openb pod list", {"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"}};
}

Result<std::vector<OpenbNode>> read_openb_nodes(const CsvTable& table) {
  const CsvColumn name = table.column("sn");
  const CsvColumn cpu = table.column("cpu_milli");
  const CsvColumn memory = table.column("memory_mib");
  const CsvColumn gpus = table.column("gpu");
  const CsvColumn model = table.column("model");
  std::vector<OpenbNode> nodes;
  RowReader row(table);
  while (row.next()) {
    if (!row.has(name)) row.refuse(name, "");
    nodes.push_back({std::string(row.text(name)), row.whole(cpu, 0, kMostOpenbAmount),
                     row.whole(memory, 0, kMostOpenbAmount),
                     static_cast<int>(row.whole(gpus, 0, kMostOpenbGpus)),
                     std::string(row.text(model))});
  }
  return row.status().map([&] { return std::move(nodes); });
}

Result<std::vector<OpenbPod>> read_openb_pods(const CsvTable& table) {
  const CsvColumn name = table.column("name");
  const CsvColumn cpu = table.column("cpu_milli");
  const CsvColumn memory = table.column("memory_mib");
  const CsvColumn gpus = table.column("num_gpu");
  const CsvColumn part = table.column("gpu_milli");
  const CsvColumn spec = table.column("gpu_spec");
  const CsvColumn created = table.column("creation_time");
  const CsvColumn scheduled = table.column("scheduled_time");
  const CsvColumn deleted = table.column("deletion_time");
  std::vector<OpenbPod> pods;
  RowReader row(table);
  while (row.next()) {
    OpenbPod pod{std::string(row.text(name)), row.whole(cpu, 0, kMostOpenbAmount),
                 row.whole(memory, 0, kMostOpenbAmount),
                 static_cast<int>(row.whole(gpus, 0, kMostOpenbGpus)),
                 static_cast<int>(row.whole(part, 0, 1000))};
    pod.gpu_spec = absl::StrSplit(std::string(row.text(spec)), '|', absl::SkipEmpty());
    if (created.index >= 0) pod.created = row.duration(created);
    if (row.has(scheduled)) pod.scheduled = row.duration(scheduled);
    if (deleted.index >= 0) pod.deleted = row.duration(deleted);
    if (pod.deleted && pod.deleted < std::max(pod.created, pod.scheduled))
      row.refuse(deleted, "is before the pod's start");
    pods.push_back(std::move(pod));
  }
  return row.status().map([&] { return std::move(pods); });
}

}  // namespace platoon
