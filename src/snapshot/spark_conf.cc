#include "snapshot/spark_conf.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>

#include <fmt/core.h>

#include "model/integer.h"
#include "model/text.h"
#include "snapshot/manifest_edits.h"

namespace platoon {

SparkConf::SparkConf(const api::manifest::SparkApplication::Spec& spec) : language_(spec.type()) {
  for (const api::TextEntry& entry : spec.spark_conf()) properties_[entry.key()] = entry.value();
  const auto set = [&](const std::string& key, const std::string& value) {
    if (!value.empty()) properties_["spark." + key] = value;
  };
  for (const auto& [name, role] :
       {std::pair<std::string, const api::manifest::SparkApplication::Role*>("driver",
                                                                             &spec.driver()),
        {"executor", &spec.executor()}}) {
    set(name + ".cores", role->cores());
    set("kubernetes." + name + ".request.cores", role->core_request());
    set(name + ".memory", role->memory());
    set(name + ".memoryOverhead", role->memory_overhead());
  }
  set("kubernetes.driver.pod.name", spec.driver().pod_name());
  set("executor.instances", spec.executor().instances());
  set("kubernetes.memoryOverheadFactor", spec.memory_overhead_factor());
  if (!spec.dynamic_allocation().enabled()) return;
  set("dynamicAllocation.enabled", "true");
  set("dynamicAllocation.initialExecutors", spec.dynamic_allocation().initial_executors());
  set("dynamicAllocation.minExecutors", spec.dynamic_allocation().min_executors());
}

std::string SparkConf::get(const std::string& key) const {
  const auto found = properties_.find("spark." + key);
  return found == properties_.end() ? "" : found->second;
}

Repeated<api::TextEntry> SparkConf::below(const std::string& prefix) const {
  const std::string start = "spark." + prefix;
  Repeated<api::TextEntry> entries;
  for (auto next = properties_.lower_bound(start);
       next != properties_.end() && next->first.starts_with(start); ++next) {
    api::TextEntry& entry = *entries.Add();
    entry.set_key(next->first.substr(start.size()));
    entry.set_value(next->second);
  }
  return entries;
}

tl::unexpected<Error> SparkConf::expected(const std::string& key, std::string_view what) const {
  return fail(fmt::format("spark.{}: expected {}, found {}", key, what, quote_text(get(key))));
}

Result<int64_t> SparkConf::executors() const {
  std::vector<std::string> keys = {"executor.instances"};
  if (get("dynamicAllocation.enabled") == "true") {
    keys.insert(keys.end(),
                {"dynamicAllocation.initialExecutors", "dynamicAllocation.minExecutors"});
  } else if (get(keys[0]).empty()) {
    return 1;
  }
  int64_t most = 0;
  for (const std::string& key : keys) {
    const int64_t count = get(key).empty() ? 0 : parse_integer(get(key)).value_or(-1);
    if (count < 0) return expected(key, "a number of pods");
    most = std::max(most, count);
  }
  return most;
}

// Java's sizes: "512m" is 512 MiB, and so is "512".
Result<int64_t> SparkConf::mebibytes(const std::string& key, int64_t otherwise) const {
  static const std::map<std::string, int> shifts = {
      {"b", -20}, {"k", -10}, {"kb", -10}, {"", 0},    {"m", 0},  {"mb", 0},
      {"g", 10},  {"gb", 10}, {"t", 20},   {"tb", 20}, {"p", 30}, {"pb", 30}};
  constexpr int64_t kMostMebibytes = int64_t{1} << 30;
  const std::string text = absl::AsciiStrToLower(get(key));
  if (text.empty()) return otherwise;
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<int64_t> number = parse_integer(text.substr(0, digits));
  const auto unit = shifts.find(text.substr(digits));
  if (!number || unit == shifts.end() || (*number >> 20) > kMostMebibytes ||
      (unit->second >= 0 && *number > kMostMebibytes >> unit->second))
    return expected(key, "a size such as 512m or 4g");
  return unit->second < 0 ? *number >> -unit->second : *number << unit->second;
}

Result<int64_t> SparkConf::memory(const std::string& role) const {
  constexpr int64_t kLeastOverhead = 384;
  const Result<int64_t> heap = mebibytes(role + ".memory", 1024);
  if (!heap) return fail(heap.error());
  double factor = language_ == "Python" || language_ == "R" ? 0.4 : 0.1;
  for (const std::string& key :
       {std::string("kubernetes.memoryOverheadFactor"), role + ".memoryOverheadFactor"}) {
    if (!get(key).empty() && !(absl::SimpleAtod(get(key), &factor) && factor >= 0 && factor <= 100))
      return expected(key, "a factor such as 0.1");
  }
  std::map<std::string, int64_t> extras = {
      {role + ".memoryOverhead",
       std::max(static_cast<int64_t>(factor * static_cast<double>(*heap)), kLeastOverhead)}};
  if (role == "executor" && language_ == "Python") extras["executor.pyspark.memory"] = 0;
  if (role == "executor" && get("memory.offHeap.enabled") == "true")
    extras["memory.offHeap.size"] = 0;
  int64_t sum = *heap;
  for (const auto& [key, otherwise] : extras) {
    const Result<int64_t> extra = mebibytes(key, otherwise);
    if (!extra) return fail(extra.error());
    sum += *extra;
  }
  return sum;
}

Result<api::ResourceRequirements> SparkConf::resources(const std::string& role) const {
  const Result<int64_t> size = memory(role);
  if (!size) return fail(size.error());
  api::ResourceRequirements resources;
  for (auto* entries : {resources.mutable_requests(), resources.mutable_limits()})
    set_entry(*entries, "memory", fmt::format("{}Mi", *size));
  set_entry(*resources.mutable_requests(), "cpu", "1");
  std::vector<std::pair<std::string, std::string>> amounts = {
      {role + ".cores", "cpu"}, {"kubernetes." + role + ".request.cores", "cpu"}};
  // Such as spark.executor.resource.gpu.vendor and its .amount.
  for (const api::TextEntry& entry : below(role + ".resource.")) {
    if (!entry.key().ends_with(".vendor")) continue;
    const std::string name = entry.key().substr(0, entry.key().rfind('.'));
    amounts.emplace_back(fmt::format("{}.resource.{}.amount", role, name),
                         entry.value() + '/' + name);
  }
  for (const auto& [key, resource] : amounts) {
    if (get(key).empty()) continue;
    if (parse_quantity(get(key)).value_or(-1) < 0) return expected(key, "a quantity");
    set_entry(resource == "cpu" ? *resources.mutable_requests() : *resources.mutable_limits(),
              resource, get(key));
  }
  return resources;
}

}  // namespace platoon
