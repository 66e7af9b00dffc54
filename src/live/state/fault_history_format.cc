#include "live/state/fault_history_format.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/text.h"

namespace platoon {
namespace {

constexpr int kHistoryVersion = 1;
constexpr size_t kMostHistoryBytes = size_t{512} << 10;

int64_t unix_seconds(Time time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

std::optional<Time> time_in(const nlohmann::json& value) {
  constexpr uint64_t kLatest = uint64_t{1} << 36;
  if (!value.is_number_unsigned() || value.get<uint64_t>() > kLatest) return std::nullopt;
  return Time(std::chrono::seconds(value.get<int64_t>()));
}

}  // namespace

std::string write_fault_history(const FaultHistory& history) {
  // What a record takes beside the name, at most.
  constexpr size_t kRecordBytes = 72;
  std::vector<const std::pair<const std::string, FaultRecord>*> latest;
  latest.reserve(history.nodes.size());
  for (const auto& entry : history.nodes) latest.push_back(&entry);
  std::ranges::stable_sort(latest, std::greater(),
                           [](const auto* entry) { return entry->second.last_fault; });
  nlohmann::json nodes = nlohmann::json::object();
  size_t bytes = 0;
  for (const auto* entry : latest) {
    const auto& [name, record] = *entry;
    bytes += name.size() + kRecordBytes;
    if (bytes > kMostHistoryBytes) break;
    nodes[name] = {{"faults", std::round(record.faults * 1000) / 1000},
                   {"lastFault", unix_seconds(record.last_fault)}};
    if (record.returned) nodes[name]["returned"] = unix_seconds(*record.returned);
  }
  return nlohmann::json{{"version", kHistoryVersion}, {"nodes", nodes}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Result<FaultHistory> read_fault_history(std::string_view text) {
  nlohmann::json all = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!all.is_object() || !all["version"].is_number_integer())
    return fail("it is not a JSON object with a version");
  if (all["version"] != kHistoryVersion)
    return fail(fmt::format("it has version {}, and this platoon reads {}", all["version"].dump(),
                            kHistoryVersion));
  if (!all["nodes"].is_object()) return fail("it has no map of nodes");
  FaultHistory history;
  for (const auto& entry : all["nodes"].items()) {
    nlohmann::json& record = entry.value();
    const std::optional<Time> last_fault =
        record.is_object() ? time_in(record["lastFault"]) : std::nullopt;
    if (!last_fault || !record["faults"].is_number() || record["faults"] < 0 ||
        record["faults"] > 1e6 || (record.contains("returned") && !time_in(record["returned"])))
      return fail("the record of the node " + quote_text(entry.key()) + " is damaged");
    history.nodes[entry.key()] = {record["faults"].get<double>(), *last_fault,
                                  time_in(record["returned"])};
  }
  return history;
}

}  // namespace platoon
