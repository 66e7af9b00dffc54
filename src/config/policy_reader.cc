#include "config/policy_reader.h"

#include <algorithm>
#include <limits>

#include "model/quantity.h"
#include "model/queue_checks.h"
#include "model/queue_name.h"
#include "model/text.h"

namespace platoon {
namespace {

Quota read_quota(const Field& field) {
  Quota quota;
  for (const auto& [key, value] : field.members()) {
    const std::optional<Millis> quantity = parse_quantity(value.text());
    if (!quantity || *quantity < 0) value.refuse("expected a quantity such as 8, 500m or 64Gi");
    quota[key] = to_amount(key, quantity.value_or(0));
  }
  return quota;
}

std::optional<NodeSelector> read_node_selector(const Field& field) {
  NodeSelectorTerm term;
  for (const auto& [key, value] : field.members()) {
    // An empty value is a label's too, but it takes quotes: without them it is likely a slip.
    if (key.empty() || !value) value.refuse("expected a label with its value, such as pool: a100");
    term.labels.push_back({key, "In", {value.text()}});
  }
  if (term.labels.empty()) return std::nullopt;
  std::ranges::sort(term.labels);
  return NodeSelector{{std::move(term)}};
}

void read_runtimes(const Field& item, QueueSpec& queue) {
  if (const Field field = item["minRuntime"]) queue.min_runtime = field.duration({});
  queue.min_runtime_before_reclaim = queue.min_runtime;
  for (auto [key, value] :
       {std::pair("defaultRuntime", &queue.default_runtime), {"maxRuntime", &queue.max_runtime}}) {
    if (const Field field = item[key]) *value = field.duration({});
    if (*value == Duration::zero()) item[key].refuse("must be above 0");
  }
}

QueueSpec read_queue(const Field& item) {
  using Limits = std::numeric_limits<int32_t>;
  const auto order = item["order"].one_of({"BestEffortFIFO", "StrictFIFO", "ShortestFirst"});
  QueueSpec queue{
      .name = queue_name(item["name"].required_text()),
      .parent = queue_name(item["parent"].text()),
      .weight = item["weight"].number(1),
      .guaranteed = read_quota(item["guaranteed"]),
      .limit = read_quota(item["limit"]),
      .namespaces = item["namespaces"].texts(),
      .is_strict = order == 1,
      .is_reclaimable = item["reclaimable"].flag(true),
      .priority = static_cast<int32_t>(item["priority"].integer(0, Limits::min(), Limits::max())),
      .is_shortest_first = order == 2,
      .user_limit = read_quota(item["userLimit"]),
      .nodes = read_node_selector(item["nodeSelector"])};
  read_runtimes(item, queue);
  if (const Field field = item["maxEvictionNotice"]) queue.max_notice = field.duration({});
  if (const Field field = item["movable"]) queue.is_movable = field.flag(false);
  if (!(queue.weight >= 0 && queue.weight <= 1e9))
    item["weight"].refuse("expected a number from 0 to 1000000000");
  for (const auto& [name, limit] : queue.limit) {
    if (queue.guaranteed.contains(name) && queue.guaranteed[name] > limit)
      item["guaranteed"][name].refuse("is above the limit");
  }
  return queue;
}

}  // namespace

void read_queues(const Field& args, Policy& policy) {
  policy.half_life = args["halfLife"].duration(policy.half_life);
  if (policy.half_life == Duration::zero()) args["halfLife"].refuse("must be above 0");
  policy.reclaim_patience = args["reclaimPatienceSeconds"].seconds(policy.reclaim_patience);
  policy.max_notice = args["maxEvictionNotice"].duration(policy.max_notice);
  policy.moves_per_day =
      static_cast<int>(args["maxMovesPerDay"].integer(policy.moves_per_day, 0, 1000));
  if (const Field field = args["idleBudgetPercent"]) {
    policy.idle_budget = field.number(0) / 100;
    if (!(policy.idle_budget >= 0 && policy.idle_budget <= 1))
      field.refuse("expected a number from 0 to 100");
  }
  const std::vector<Field> items = args["queues"].items();
  std::vector<QueueSpec> queues;
  const auto find = [&](const std::string& name) {
    return std::ranges::find(queues, name, &QueueSpec::name);
  };
  for (const Field& item : items) {
    QueueSpec queue = read_queue(item);
    if (find(queue.name) != queues.end())
      item["name"].refuse("another queue has the name " + quote_text(queue.name));
    queues.push_back(std::move(queue));
  }
  for (size_t i = 0; i < queues.size(); ++i) {
    std::string name = queues[i].parent;
    for (size_t depth = 0; !name.empty() && depth < queues.size() && find(name) != queues.end();
         ++depth)
      name = find(name)->parent;
    if (name.empty()) continue;
    items[i]["parent"].refuse(find(name) == queues.end() ? "there is no queue " + quote_text(name)
                                                         : "the parents form a circle");
  }
  if (queues.empty()) return;
  if (!policy.queues.empty() && policy.queues != queues)
    args["queues"].refuse("all profiles share one set of queues, and another has a different one");
  if (policy.queues.empty()) {
    for (const std::string& fault : queue_faults(queues)) args["queues"].warn(fault);
  }
  policy.queues = std::move(queues);
}

void read_evictions(const Field& field, Policy& policy) {
  policy.evicts = field["enabled"].flag(policy.evicts);
  policy.evictions_per_minute =
      static_cast<int>(field["perMinute"].integer(policy.evictions_per_minute, 1, 1'000'000));
}

}  // namespace platoon
