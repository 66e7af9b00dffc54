#include "replay/traces/fault_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "codec/document.h"

namespace platoon {
namespace {

constexpr double kMostFaultDays = 10'000;

struct FaultEvent {
  Duration time;
  std::string_view node;
  bool is_start;
  const DocValue* place;
};

Result<FaultEvent> read_fault_event(const DocValue& event, const std::string& file) {
  const auto refuse = [&](const char* key, std::string_view expected) {
    const DocValue* value = event.find(key);
    return fail(value == nullptr
                    ? fmt::format("{}: the event has no {}", place_in(file, event), key)
                    : fmt::format("{}: {} is {}, not {}", place_in(file, *value), key,
                                  value->describe(), expected));
  };
  if (!event.is_map())
    return fail(place_in(file, event) + ": expected an event, not " + event.describe());
  if (event.text_of("node_id").empty()) return refuse("node_id", "the name of a node");
  const DocValue* time = event.find("event_time");
  const double days = time == nullptr ? -1 : time->as_double().value_or(-1);
  if (!(days >= 0 && days <= kMostFaultDays))
    return refuse("event_time", "a number of days from 0 to 10000");
  const std::string_view type = event.text_of("event_type");
  if (type != "fault_start" && type != "fault_end")
    return refuse("event_type", "fault_start or fault_end");
  return FaultEvent{
      std::chrono::round<Duration>(std::chrono::duration<double, std::ratio<86'400>>(days)),
      event.text_of("node_id"), type == "fault_start", &event};
}

}  // namespace

Result<FaultTrace> read_fault_trace(const std::string& path) {
  const Result<std::vector<DocValue>> documents = read_documents(path);
  if (!documents) return fail(documents.error());
  const std::string file = input_name(path);
  if (documents->empty()) return fail(file + ": the file is empty");
  std::vector<FaultEvent> events;
  for (const DocValue& document : *documents) {
    // Without the brackets, each event is a document.
    for (const DocValue& item :
         document.is_list() ? std::span(document.children) : std::span(&document, 1)) {
      const Result<FaultEvent> event = read_fault_event(item, file);
      if (!event) return fail(event.error());
      events.push_back(*event);
    }
  }
  // Some faults end in the instant in which they start.
  std::ranges::stable_sort(
      events, {}, [](const FaultEvent& one) { return std::pair(one.time, !one.is_start); });

  struct Tally {
    int number;
    int open = 0;
  };
  std::map<std::string_view, Tally> nodes;
  FaultTrace trace;
  for (const FaultEvent& event : events) {
    Tally& node =
        nodes.try_emplace(event.node, Tally{static_cast<int>(nodes.size())}).first->second;
    node.open += event.is_start ? 1 : -1;
    if (node.open < 0)
      return fail(fmt::format("{}: a fault of {} ends that has not started",
                              place_in(file, *event.place), quote_text(event.node)));
    if (node.open == (event.is_start ? 1 : 0))
      trace.changes.push_back({event.time, node.number, event.is_start});
  }
  trace.nodes = static_cast<int>(nodes.size());
  return trace;
}

}  // namespace platoon
