#include "live/state/fault_history_format.h"

#include <cmath>

#include "live/state/state_format.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr int kHistoryVersion = 1;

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
    if (bytes > kMostStateBytes) break;
    nodes[name] = {{"faults", std::round(record.faults * 1000) / 1000},
                   {"lastFault", unix_seconds(record.last_fault)}};
    if (record.returned) nodes[name]["returned"] = unix_seconds(*record.returned);
  }
  return state_text({{"version", kHistoryVersion}, {"nodes", nodes}});
}

Result<FaultHistory> read_fault_history(std::string_view text) {
  Result<nlohmann::json> state = read_state(text, kHistoryVersion);
  if (!state) return fail(state.error());
  nlohmann::json& all = *state;
  if (!all["nodes"].is_object()) return fail("it has no map of nodes");
  FaultHistory history;
  for (const auto& entry : all["nodes"].items()) {
    nlohmann::json& record = entry.value();
    const std::optional<Time> last_fault =
        record.is_object() ? stored_time(record["lastFault"]) : std::nullopt;
    if (!last_fault || !record["faults"].is_number() || record["faults"] < 0 ||
        record["faults"] > 1e6 || (record.contains("returned") && !stored_time(record["returned"])))
      return fail("the record of the node " + quote_text(entry.key()) + " is damaged");
    history.nodes[entry.key()] = {record["faults"].get<double>(), *last_fault,
                                  stored_time(record["returned"])};
  }
  return history;
}

}  // namespace platoon
