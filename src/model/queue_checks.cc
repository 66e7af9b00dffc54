#include "model/queue_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "model/resources.h"
#include "model/text.h"

namespace platoon {
namespace {

struct CheckedQueue {
  const QueueSpec* spec;
  std::vector<const QueueSpec*> line;  // Itself, then the queues above it.
  bool is_in_circle = false;
  Quota below;  // What its children are guaranteed together.
};

std::string_view resource_of(std::string_view key) { return key.substr(0, key.find('@')); }

std::set<std::string_view> keys_of(const QueueSpec& spec) {
  std::set<std::string_view> keys;
  for (const Quota* quota : {&spec.guaranteed, &spec.limit}) {
    for (const auto& [key, amount] : *quota) keys.insert(key);
  }
  for (const auto& [key, amount] : spec.user_limit) {
    if (key != QueueSpec::kJobs) keys.insert(key);
  }
  return keys;
}

std::string amount_text(std::string_view key, int64_t amount) {
  return fmt::format("{} of {}", format_amount(resource_of(key), amount), printable(key));
}

void add_capped(int64_t& sum, int64_t amount) {
  sum += std::min(amount, std::numeric_limits<int64_t>::max() - sum);
}

// By the plain resource.
Quota sum_over_models(const Quota& quota) {
  Quota sums;
  for (const auto& [key, amount] : quota) {
    if (resource_of(key) != key) add_capped(sums[std::string(resource_of(key))], amount);
  }
  return sums;
}

// What it states, else what its children have; and at least the sum of its models.
Quota guarantee_of(const CheckedQueue& queue) {
  Quota quota = queue.spec->guaranteed;
  quota.insert(queue.below.begin(), queue.below.end());
  for (const auto& [key, sum] : sum_over_models(quota)) quota[key] = std::max(quota[key], sum);
  return quota;
}

// The nearest queue that states the setting, or null.
const QueueSpec* source_of(const CheckedQueue& queue, std::optional<Duration> QueueSpec::*setting) {
  const auto found = std::ranges::find_if(
      queue.line, [&](const QueueSpec* spec) { return (spec->*setting).has_value(); });
  return found == queue.line.end() ? nullptr : *found;
}

// Whether no value of a label meets both.
bool excludes(const Requirement& wanted, const Requirement& other) {
  if (wanted.key != other.key || wanted.op != "In") return false;
  const auto is_listed = [&](const std::string& value) {
    return std::ranges::count(other.values, value) > 0;
  };
  if (other.op == "NotIn") return std::ranges::all_of(wanted.values, is_listed);
  return other.op == "In" && std::ranges::none_of(wanted.values, is_listed);
}

// The label on which they disagree, if any. No reader makes a selector of several terms.
std::optional<std::string> contradiction(const QueueSpec& a, const QueueSpec& b) {
  if (!a.nodes || !b.nodes || a.nodes->terms.size() != 1 || b.nodes->terms.size() != 1)
    return std::nullopt;
  for (const Requirement& one : a.nodes->terms[0].labels) {
    for (const Requirement& other : b.nodes->terms[0].labels) {
      if (excludes(one, other) || excludes(other, one)) return one.key;
    }
  }
  return std::nullopt;
}

class Checker {
 public:
  explicit Checker(std::span<const QueueSpec> specs) {
    for (const QueueSpec& spec : specs) {
      queues_.try_emplace(spec.name, CheckedQueue{&spec});
      for (const auto& [name, weight] : spec.ancestors) implied_.insert(name);
    }
    for (auto& [name, queue] : queues_) trace_line(queue);
    add_up_guarantees();
  }

  std::vector<std::string> faults() && {
    for (const auto& [name, queue] : queues_) {
      check_parent(queue);
      check_keys(*queue.spec);
      check_guarantees(queue);
      check_runtimes(queue);
      check_nodes(queue);
      check_namespaces(queue);
    }
    return std::move(faults_);
  }

 private:
  // A queue in a circle, or below one, is checked as if it were at the top.
  void trace_line(CheckedQueue& queue) const {
    queue.line = {queue.spec};
    for (auto above = queues_.find(queue.spec->parent); above != queues_.end();
         above = queues_.find(above->second.spec->parent)) {
      queue.is_in_circle = above->second.spec == queue.spec;
      if (queue.is_in_circle || queue.line.size() > queues_.size()) return queue.line.resize(1);
      queue.line.push_back(above->second.spec);
    }
  }

  void add_up_guarantees() {
    std::multimap<size_t, const CheckedQueue*, std::greater<>> deepest_first;
    for (const auto& [name, queue] : queues_) {
      if (queue.line.size() > 1) deepest_first.emplace(queue.line.size(), &queue);
    }
    for (const auto& [depth, queue] : deepest_first) {
      Quota& sums = queues_.at(queue->spec->parent).below;
      for (const auto& [key, amount] : guarantee_of(*queue)) add_capped(sums[key], amount);
    }
  }

  void report(const QueueSpec& spec, std::string_view fault) {
    faults_.push_back(fmt::format("The queue {} {}", quote_text(spec.name), fault));
  }

  void check_parent(const CheckedQueue& queue) {
    const std::string& parent = queue.spec->parent;
    if (queue.is_in_circle) {
      report(*queue.spec, "is below itself: its parents form a circle");
    } else if (!parent.empty() && !queues_.contains(parent) && !implied_.contains(parent)) {
      report(*queue.spec,
             fmt::format("has the parent {}, which does not exist", quote_text(parent)));
    }
  }

  void check_keys(const QueueSpec& spec) {
    for (const char* slip : {"job", "gpu", "gpus"}) {
      if (keys_of(spec).contains(slip)) {
        report(spec,
               fmt::format("names {}, which no node has. GPUs are nvidia.com/gpu or the like, "
                           "and a userLimit counts jobs",
                           quote_text(slip)));
      }
    }
    for (const std::string_view key : keys_of(spec)) {
      if (resource_of(key) == key || (is_extended_resource(resource_of(key)) && key.back() != '@'))
        continue;
      report(spec, fmt::format("names {}, which is not a resource and a model, such as "
                               "nvidia.com/gpu@NVIDIA-H100-80GB-HBM3",
                               quote_text(key)));
    }
  }

  void check_guarantees(const CheckedQueue& queue) {
    const QueueSpec& spec = *queue.spec;
    const auto check = [&](const Quota& sums, std::string_view whose) {
      for (const auto& [key, sum] : sums) {
        const auto stated = spec.guaranteed.find(key);
        if (stated == spec.guaranteed.end() || sum <= stated->second) continue;
        report(spec, fmt::format("is guaranteed {}, but the guarantees {} add up to {}",
                                 amount_text(key, stated->second), whose,
                                 format_amount(resource_of(key), sum)));
      }
    };
    check(queue.below, "of the queues below it");
    check(sum_over_models(spec.guaranteed), "by model");
    for (const auto& [key, amount] : guarantee_of(queue)) {
      const auto limit = spec.limit.find(key);
      if (limit == spec.limit.end() || amount <= limit->second) continue;
      report(spec,
             fmt::format("has a limit of {}, but its guarantees add up to {}",
                         amount_text(key, limit->second), format_amount(resource_of(key), amount)));
    }
  }

  void check_runtimes(const CheckedQueue& queue) {
    const QueueSpec* capping = source_of(queue, &QueueSpec::max_runtime);
    if (capping == nullptr) return;
    const auto exceeds = [&](std::optional<Duration> QueueSpec::*setting) {
      const QueueSpec* source = source_of(queue, setting);
      // If it inherits both, the fault is named further up.
      return source != nullptr && (source == queue.spec || capping == queue.spec) &&
             source->*setting > capping->max_runtime;
    };
    if (exceeds(&QueueSpec::default_runtime))
      report(*queue.spec, "has a defaultRuntime above its maxRuntime");
    if (exceeds(&QueueSpec::min_runtime) || exceeds(&QueueSpec::min_runtime_before_reclaim))
      report(*queue.spec, "has a minRuntime above its maxRuntime");
  }

  void check_nodes(const CheckedQueue& queue) {
    for (const QueueSpec* other : queue.line) {
      const std::optional<std::string> label = contradiction(*queue.spec, *other);
      if (!label) continue;
      const std::string whom =
          other == queue.spec ? "itself" : "that of " + quote_text(other->name);
      return report(*queue.spec,
                    fmt::format("can use no node: its node selector contradicts {} on the label {}",
                                whom, quote_text(*label)));
    }
  }

  void check_namespaces(const CheckedQueue& queue) {
    for (const std::string& ns : queue.spec->namespaces) {
      const auto refusing = std::ranges::find_if(queue.line, [&](const QueueSpec* spec) {
        return !spec->namespaces.empty() && std::ranges::count(spec->namespaces, ns) == 0;
      });
      if (refusing == queue.line.end()) continue;
      report(*queue.spec, fmt::format("lists the namespace {}, which {} above it does not take",
                                      quote_text(ns), quote_text((*refusing)->name)));
    }
  }

  std::map<std::string_view, CheckedQueue> queues_;
  // Parents that need no definition. Every Volcano queue is below `root`.
  std::set<std::string_view> implied_ = {QueueSpec::kDefault, "root"};
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> queue_faults(std::span<const QueueSpec> queues) {
  return Checker(queues).faults();
}

std::vector<std::string> unknown_models(std::span<const QueueSpec> queues,
                                        std::span<const Node> nodes) {
  std::set<std::string_view> names;
  std::vector<std::string> faults;
  for (const QueueSpec& spec : queues) {
    if (nodes.empty() || !names.insert(spec.name).second) continue;
    for (const std::string_view key : keys_of(spec)) {
      const std::string_view model = key.substr(std::min(resource_of(key).size() + 1, key.size()));
      const auto has_model = [&](const Node& node) {
        return std::ranges::count(node.labels.entries(), model, &Labels::Entry::second) > 0;
      };
      if (model.empty() || std::ranges::any_of(nodes, has_model)) continue;
      faults.push_back(fmt::format("The queue {} names the model {}, which no node has",
                                   quote_text(spec.name), quote_text(model)));
    }
  }
  return faults;
}

}  // namespace platoon
