#include "codec/gpu_annotations.h"

#include <map>
#include <mutex>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "model/gpu_links.h"
#include "model/marks.h"

namespace platoon {
namespace {

using Json = nlohmann::json;

std::string warning(std::string_view annotation, std::string_view cause) {
  return fmt::format("annotation {}: {}", annotation, cause);
}

void parse_links(const GpuAnnotations& annotations, GpuReading& reading) {
  Result<GpuLinks> links = parse_gpu_links(annotations.topology.value_or(""));
  if (!links) {
    reading.warnings.push_back(
        warning(marks::kGpuTopology, links.error().message + "; the links count as unknown"));
    return;
  }
  if (annotations.pcie_topology) {
    const Result<void> added =
        parse_gpu_links(*annotations.pcie_topology).and_then([&](const GpuLinks& view) {
          return links->add_pcie_view(view);
        });
    if (!added) reading.warnings.push_back(warning(marks::kGpuPcieTopology, added.error().message));
  }
  reading.report.links = std::make_shared<const GpuLinks>(*std::move(links));
}

// A cluster has thousands of nodes and a handful of kinds of machine.
void read_links(const GpuAnnotations& annotations, GpuReading& reading) {
  struct Known {
    std::weak_ptr<const GpuLinks> links;
    std::vector<std::string> warnings;
  };
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::optional<std::string>>, Known> known;

  std::pair<std::string, std::optional<std::string>> key(annotations.topology.value_or(""),
                                                         annotations.pcie_topology);
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(key); found != known.end()) {
    reading.report.links = found->second.links.lock();
    if (reading.report.links) {
      reading.warnings = found->second.warnings;
      return;
    }
  }
  std::erase_if(known, [](const auto& entry) { return entry.second.links.expired(); });
  parse_links(annotations, reading);
  known[std::move(key)] = {reading.report.links, reading.warnings};
}

Result<Json> parse_json(std::string_view text) {
  try {
    // Nothing that is valid here is nested deeply, so deeper values need not be built.
    return Json::parse(
        text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth < 4; });
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    return fail(fmt::format("not valid JSON at byte {}", syntax == nullptr ? 0 : syntax->byte));
  }
}

Result<GpuSet> read_set(const Json& list, int count) {
  if (!list.is_array()) return fail("expected a list of GPU indexes");
  GpuSet set = 0;
  for (const Json& index : list) {
    if (!index.is_number_unsigned() || index.get<uint64_t>() >= static_cast<uint64_t>(count)) {
      return fail(fmt::format("expected GPU indexes from 0 to {}", count - 1));
    }
    set |= GpuSet{1} << index.get<int>();
  }
  return set;
}

Result<void> read_in_use(const Json& pods, int count, GpuReport& report) {
  if (!pods.is_object()) return fail("expected an object from pod to GPU indexes");
  std::map<std::string, GpuSet, std::less<>> in_use;
  for (const auto& [pod, list] : pods.items()) {
    const Result<GpuSet> set = read_set(list, count);
    if (!set) return fail(fmt::format("{:.100}: {}", pod, set.error().message));
    if (*set != 0) in_use[pod] = *set;
  }
  report.in_use = std::move(in_use);
  return {};
}

}  // namespace

GpuReading read_gpu_report(const GpuAnnotations& annotations) {
  GpuReading reading;
  GpuReport& report = reading.report;
  if (annotations.topology) read_links(annotations, reading);
  const int count = report.links ? report.links->count() : kMaxGpus;
  if (annotations.in_use) {
    const Result<void> read = parse_json(*annotations.in_use).and_then([&](const Json& pods) {
      return read_in_use(pods, count, report);
    });
    if (!read) reading.warnings.push_back(warning(marks::kGpusInUse, read.error().message));
  }
  if (annotations.unhealthy) {
    const Result<GpuSet> set = parse_json(*annotations.unhealthy).and_then([&](const Json& list) {
      return read_set(list, count);
    });
    report.unhealthy = set.value_or(0);
    if (!set) reading.warnings.push_back(warning(marks::kGpusUnhealthy, set.error().message));
  }
  if (const std::optional<std::string_view> text = annotations.numa_policy) {
    const size_t comma = std::min(text->find(','), text->size());
    const auto policy =
        NumaPolicy::parse(text->substr(0, comma), text->substr(std::min(comma + 1, text->size())));
    report.numa_policy = policy.value_or(NumaPolicy());
    if (!policy) {
      reading.warnings.push_back(
          warning(marks::kGpuNumaPolicy, "expected a policy and a scope, such as restricted,pod"));
    }
  }
  return reading;
}

}  // namespace platoon
