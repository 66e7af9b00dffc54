#include "replay/capacity/guarantees.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <queue>

#include "codec/json_text.h"
#include "model/queue_name.h"

namespace platoon {
namespace {

struct Load {
  Time submit;
  Duration duration;
  int64_t gpus;
};

// `gpus` must hold the largest job.
Duration p95_in_order(std::span<const Load> loads, int64_t gpus) {
  using End = std::pair<Time, int64_t>;
  std::priority_queue<End, std::vector<End>, std::greater<>> running;
  std::vector<Duration> waits;
  Time now = Time::min();
  for (const Load& load : loads) {
    now = std::max(now, load.submit);
    for (; gpus < load.gpus; running.pop()) {
      now = std::max(now, running.top().first);
      gpus += running.top().second;
    }
    gpus -= load.gpus;
    running.emplace(now + load.duration, load.gpus);
    waits.push_back(now - load.submit);
  }
  return p95_of(std::move(waits));
}

// The least number from `least` to `most` for which `holds` does, or `most`.
template <class Predicate>
int64_t least_that(int64_t least, int64_t most, Predicate holds) {
  while (least < most) {
    const int64_t middle = (least + most) / 2;
    if (holds(middle)) {
      most = middle;
    } else {
      least = middle + 1;
    }
  }
  return most;
}

// A map's member, which is added if it is missing.
DocValue& member_of(DocValue& map, const std::string& key) {
  map.type = DocValue::Type::kMap;
  const auto found = std::ranges::find(map.children, key, &DocValue::key);
  return found != map.children.end() ? *found : map.children.emplace_back(DocValue{.key = key});
}

std::string yaml_string(const std::string& text) {
  static const RE2 kName("[A-Za-z][-A-Za-z0-9_./]*");
  static const RE2 kKeyword("(?i)y|n|yes|no|on|off|true|false|null");
  if (RE2::FullMatch(text, kName) && !RE2::FullMatch(text, kKeyword)) return text;
  return json_text({.type = DocValue::Type::kString, .text = text});
}

// On one line, with numbers as they were written.
std::string flow_text(const DocValue& value) {
  if (value.is_null()) return "null";
  if (value.is_scalar())
    return value.type == DocValue::Type::kString ? yaml_string(value.text) : value.text;
  std::vector<std::string> parts;
  parts.reserve(value.children.size());
  for (const DocValue& child : value.children)
    parts.push_back((value.is_map() ? yaml_string(child.key) + ": " : "") + flow_text(child));
  return (value.is_map() ? "{" : "[") + absl::StrJoin(parts, ", ") + (value.is_map() ? "}" : "]");
}

// The configuration may be text within a ConfigMap.
void collect_queue_args(const DocValue& value, std::vector<DocValue>& found) {
  if (value.text_of("name") == "Queues" && value.find("args") != nullptr)
    found.push_back(*value.find("args"));
  for (const DocValue& child : value.children) collect_queue_args(child, found);
  if (value.text.find("pluginConfig") == std::string::npos) return;
  for (const DocValue& inner : parse_documents(value.text, "").value_or(std::vector<DocValue>())) {
    if (inner.is_map()) collect_queue_args(inner, found);
  }
}

}  // namespace

Duration p95_of(std::vector<Duration> waits) {
  if (waits.empty()) return {};
  const auto at = waits.begin() + (std::ssize(waits) * 95 + 99) / 100 - 1;
  std::nth_element(waits.begin(), at, waits.end());
  return *at;
}

GpusByQueue needs_alone(const Scenario& scenario, const History& history, Duration target) {
  std::map<std::string, std::vector<Load>> by_queue;
  for (size_t i = 0; i < history.jobs.size(); ++i) {
    const ScenarioJob& job = scenario.jobs[i];
    std::vector<Load>& loads = by_queue[history.jobs[i].queue];
    if (!history.jobs[i].start) continue;
    const JobMember& first = scenario.members[job.first_member];
    const Time gone = first.withdrawn.value_or(scenario.end);
    loads.push_back({job.submit,
                     first.duration ? *first.duration - first.head_start : gone - job.submit,
                     job.gpus});
  }
  GpusByQueue needs;
  for (auto& entry : by_queue) {
    std::vector<Load>& loads = entry.second;
    std::ranges::stable_sort(loads, {}, &Load::submit);
    int64_t largest = 0;
    int64_t all = 0;
    for (const Load& load : loads) {
      largest = std::max(largest, load.gpus);
      all += load.gpus;
    }
    needs[entry.first] =
        least_that(largest, all, [&](int64_t gpus) { return p95_in_order(loads, gpus) <= target; });
  }
  return needs;
}

GpusByQueue guarantees_by(GuaranteeRule rule, const GpusByQueue& needs, int64_t gpus) {
  const auto sum_up_to = [&](int64_t cap) {
    int64_t sum = 0;
    for (const auto& [queue, need] : needs) sum += std::min(need, cap);
    return sum;
  };
  const int64_t cap =
      least_that(0, gpus, [&](int64_t tried) { return sum_up_to(tried + 1) > gpus; });
  const int64_t all = std::max({sum_up_to(INT64_MAX), gpus, int64_t{1}});
  GpusByQueue guarantees;
  for (const auto& [queue, need] : needs) {
    guarantees[queue] = rule == GuaranteeRule::kSmallFirst     ? std::min(need, cap)
                        : rule == GuaranteeRule::kProportional ? need * gpus / all
                                                               : 0;
  }
  return guarantees;
}

std::vector<QueueSpec> with_guarantees(std::vector<QueueSpec> queues, const GpusByQueue& guarantees,
                                       const std::string& resource) {
  const auto find = [&](const std::string& name) {
    return std::ranges::find(queues, name, &QueueSpec::name);
  };
  for (QueueSpec& queue : queues) queue.guaranteed.erase(resource);
  for (const auto& [name, wanted] : guarantees) {
    if (find(name) == queues.end()) queues.push_back({.name = name});
    int64_t gpus = wanted;
    for (auto at = find(name); at != queues.end(); at = find(at->parent)) {
      if (!at->limit.contains(resource)) continue;
      const int64_t taken = at->guaranteed.contains(resource) ? at->guaranteed[resource] : 0;
      gpus = std::min(gpus, at->limit[resource] - taken);
    }
    for (auto at = find(name); gpus > 0 && at != queues.end(); at = find(at->parent))
      at->guaranteed[resource] += gpus;
  }
  return queues;
}

Result<std::string> queues_snippet(const std::string& config_path,
                                   std::span<const QueueSpec> queues, const std::string& resource) {
  std::vector<DocValue> entries;
  if (!config_path.empty()) {
    const Result<std::vector<DocValue>> documents = read_documents(config_path);
    if (!documents) return fail(documents.error());
    for (const DocValue& document : *documents) collect_queue_args(document, entries);
  }
  // Of several profiles, only some need to list the queues.
  DocValue args;
  for (DocValue& entry : entries) {
    if (member_of(args, "queues").children.empty()) args = std::move(entry);
  }
  const std::vector<DocValue> written = member_of(args, "queues").children;
  std::string text = "- name: Queues\n  args:\n";
  for (const DocValue& setting : args.children) {
    if (setting.key != "queues")
      text += "    " + yaml_string(setting.key) + ": " + flow_text(setting) + '\n';
  }
  text += "    queues:\n";
  for (const QueueSpec& queue : queues) {
    const auto found = std::ranges::find(
        written, queue.name, [](const DocValue& item) { return queue_name(item.text_of("name")); });
    DocValue item = found != written.end() ? *found : DocValue();
    member_of(item, "name") = {.type = DocValue::Type::kString, .key = "name", .text = queue.name};
    DocValue& quota = member_of(item, "guaranteed");
    if (const auto gpus = queue.guaranteed.find(resource); gpus != queue.guaranteed.end()) {
      member_of(quota, resource) = {
          .type = DocValue::Type::kNumber, .key = resource, .text = std::to_string(gpus->second)};
    } else {
      std::erase_if(quota.children, [&](const DocValue& own) { return own.key == resource; });
    }
    std::erase_if(item.children, [](const DocValue& field) {
      return field.key == "guaranteed" && field.children.empty();
    });
    text += "      - " + flow_text(item) + '\n';
  }
  return text;
}

}  // namespace platoon
