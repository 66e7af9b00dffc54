#include "plugins/devices/problem.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

namespace platoon {
namespace {

// nvidia-smi numbers GPUs in the order of their bus ids.
auto bus_order(const PublishedDevice* gpu) {
  std::string_view bus;
  // NVIDIA's driver had a name of its own for it up to 25.8.
  for (const char* name : {"gpu.nvidia.com/pcieBusID", "resource.kubernetes.io/pciBusID"}) {
    const Device::Attribute* id = gpu->device->attributes.find(name);
    if (const auto* text = id == nullptr ? nullptr : std::get_if<std::string>(&id->value))
      bus = *text;
  }
  return std::tuple(bus, gpu->device->name.size(), std::string_view(gpu->device->name));
}

bool covers(const DeviceConstraint& constraint, const DeviceWish::Choice& choice) {
  const std::string_view request = std::string_view(choice.name).substr(0, choice.name.find('/'));
  return constraint.requests.empty() ||
         std::ranges::any_of(constraint.requests, [&](const std::string& name) {
           return name == choice.name || name == request;
         });
}

// Numbers keys from 0, in the order in which they come.
template <class Key>
int number_of(absl::flat_hash_map<Key, int>& numbers, const typename std::decay<Key>::type& key) {
  return numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second;
}

class ProblemBuilder {
 public:
  ProblemBuilder(Inventory& inventory, WorkMeter& meter) : inventory_(inventory), meter_(meter) {}

  DeviceProblem build(std::span<const ClaimToServe> claims) {
    for (size_t i = 0; i < claims.size() && is_going(); ++i) {
      const auto twin = std::ranges::find_if(claims, [&](const ClaimToServe& other) {
        return other.nodes == claims[i].nodes && *other.wish == *claims[i].wish;
      });
      meter_.spend_on(i);
      problem_.claims.push_back(&*twin == &claims[i] ? &add_wish(claims[i])
                                                     : problem_.claims[twin - claims.begin()]);
    }
    problem_.is_cut_short = problem_.fault.empty() && !is_going();
    problem_.attributes = static_cast<int>(attributes_.size());
    problem_.cards = static_cast<int>(cards_.size());
    return std::move(problem_);
  }

 private:
  using Option = DeviceProblem::Option;
  using Name = std::pair<const void*, std::string_view>;  // Within a pool or a device.
  using Answer = DeviceExpression::Answer;

  bool is_going() const {
    return problem_.fault.empty() && !problem_.is_cut_short && !meter_.is_spent();
  }

  const DeviceProblem::Wish& add_wish(const ClaimToServe& claim) {
    DeviceProblem::Wish& wish = problem_.wishes.emplace_back(DeviceProblem::Wish{claim.wish});
    bool with_wide = false;
    for (const auto& choices : claim.wish->requests) {
      for (const DeviceWish::Choice& choice : choices) {
        with_wide = with_wide || inventory_.query(choice).finds_wide;
        wish.has_admin = wish.has_admin || choice.is_admin;
      }
    }
    std::vector<const PublishedDevice*> devices = inventory_.devices_of(*claim.nodes[0], with_wide);
    for (const Node* node : std::span(claim.nodes).subspan(1)) {
      std::erase_if(devices, [&](const PublishedDevice* published) {
        const Device& device = *published->device;
        return !device.node.empty() || device.binds_to_node ||
               (device.nodes && !device.nodes->matches(node->name, node->labels));
      });
    }
    // A device that is ready goes before one that must be attached first.
    std::stable_partition(devices.begin(), devices.end(), [](const PublishedDevice* published) {
      return published->device->binding_conditions.empty();
    });
    for (const auto& choices : claim.wish->requests) {
      std::vector<Option>& options = wish.requests.emplace_back();
      for (size_t i = 0; i < choices.size() && is_going(); ++i) {
        options.push_back(option_for(claim, choices[i], devices));
        classify(options.back(), wish);
      }
    }
    return wish;
  }

  void classify(Option& option, const DeviceProblem::Wish& wish) {
    std::vector<int> items;
    option.is_loose = option.constraints.empty() && !wish.has_admin;
    for (const DeviceProblem::Candidate& candidate : option.candidates) {
      option.is_loose = option.is_loose && !problem_.items[candidate.item].is_shareable;
      items.push_back(candidate.item);
    }
    if (!option.is_loose) items = {-1, static_cast<int>(kinds_.size())};
    option.kind = number_of(kinds_, items);
  }

  // Null if there is none, which ends the building.
  const Answer* ask(DeviceExpression& expression, const PublishedDevice& published,
                    const DeviceWish::Choice& choice) {
    std::optional<Answer> answer =
        expression.evaluate(*published.device, published.pool->driver, meter_);
    problem_.is_cut_short = problem_.is_cut_short || !answer;
    if (answer && !answer->fault.empty())
      problem_.fault = fmt::format("request {}: {}", choice.name, answer->fault);
    if (!is_going()) return nullptr;
    last_answer_ = std::move(*answer);
    return &last_answer_;
  }

  bool matches(const Inventory::Query& query, const PublishedDevice& published,
               const DeviceWish::Choice& choice) {
    return query.problem.empty() && std::ranges::all_of(query.selectors, [&](const auto& selector) {
             const auto [known, is_new] = matches_.try_emplace({selector.get(), &published});
             const Answer* answer = is_new ? ask(*selector, published, choice) : nullptr;
             if (answer != nullptr) known->second = answer->is_match;
             return meter_.spend(1) && known->second;
           });
  }

  Option option_for(const ClaimToServe& claim, const DeviceWish::Choice& choice,
                    std::span<const PublishedDevice* const> devices) {
    Option option{.choice = &choice, .is_admin = choice.is_admin};
    const std::vector<DeviceConstraint>& constraints = *claim.wish->constraints;
    for (int i = 0; i < std::ssize(constraints); ++i) {
      if (covers(constraints[i], choice)) option.constraints.push_back(i);
    }
    const Inventory::Query& query = inventory_.query(choice);
    meter_.spend(20 + std::ssize(constraints));
    int64_t all = 0;
    for (const PublishedDevice* published : devices) {
      if (!is_going()) break;
      if (!published->pool->is_whole && choice.takes_all) return {.choice = &choice};
      if (!published->pool->is_whole || !matches(query, *published, choice)) continue;
      const std::optional<Capacities> share = share_for(choice, *published->device);
      if (!share) continue;
      ++all;
      meter_.spend(4);
      DeviceProblem::Candidate candidate{};
      if (add_values(candidate, option, constraints, query, *published) &&
          is_available(claim, choice, *published)) {
        add_draws(candidate, choice, *published, *share, *claim.nodes[0]);
        option.candidates.push_back(std::move(candidate));
      }
    }
    option.count = static_cast<int>(std::clamp<int64_t>(choice.takes_all ? all : choice.count, 1,
                                                        DeviceProblem::kMostGrants + 1));
    return option;
  }

  // False if the device lacks an attribute.
  bool add_values(DeviceProblem::Candidate& candidate, const Option& option,
                  const std::vector<DeviceConstraint>& constraints, const Inventory::Query& query,
                  const PublishedDevice& published) {
    std::map<std::string_view, Device::Attribute> derived;
    for (const auto& [name, expression] : query.derived) {
      const Answer* answer = ask(*expression, published, *option.choice);
      if (answer == nullptr) return false;
      derived[name] = answer->derived;
    }
    std::string_view last_name;
    for (const int index : option.constraints) {
      const std::string& name = constraints[index].attribute;
      const auto own = derived.find(name);
      const Device::Attribute* attribute =
          own != derived.end() ? &own->second : published.device->attributes.find(name);
      if (attribute == nullptr) return false;
      meter_.spend(1);
      const bool is_repeat = !candidate.values.empty() && name == last_name;
      candidate.values.push_back(is_repeat ? candidate.values.back() : std::vector<int>());
      last_name = name;
      if (is_repeat) continue;
      const int attribute_number = number_of(attributes_, name);
      std::vector<int>& numbers = candidate.values.back();
      for (const Device::Attribute::Value& value : attribute->values()) {
        std::string key;
        append_number(key, attribute_number);
        append_value(key, value, attribute->is_version);
        const int number = number_of(values_, key);
        problem_.attribute_of_value.resize(values_.size(), attribute_number);
        if (std::ranges::count(numbers, number) == 0) numbers.push_back(number);
        meter_.spend(3);
      }
    }
    return true;
  }

  bool is_available(const ClaimToServe& claim, const DeviceWish::Choice& choice,
                    const PublishedDevice& published) {
    const Device& device = *published.device;
    if (!choice.is_admin &&
        (device.is_shareable ? published.use->whole > 0 : published.use->is_used()))
      return false;
    if (!std::ranges::all_of(claim.nodes, [&](auto* node) { return can_prepare(*node, device); }))
      return false;
    const std::vector<Taint> taints = inventory_.taints_of(published);
    if (taints.empty()) return true;
    std::vector<Toleration> tolerations;
    for (const DeviceToleration& t : choice.tolerations) tolerations.push_back(t.toleration);
    meter_.spend(std::ssize(taints) * (1 + std::ssize(tolerations)));
    return first_untolerated(tolerations, taints) == nullptr;
  }

  void add_draws(DeviceProblem::Candidate& candidate, const DeviceWish::Choice& choice,
                 const PublishedDevice& published, const Capacities& share, const Node& node) {
    candidate.item = item_for(published, node);
    if (choice.is_admin) return;
    for (const auto& [name, amount] : share) {
      const auto& [own_name, capacity] = *published.device->capacity->find(name);
      const auto [counter, is_new] = counter_for({&published, own_name}, capacity.value);
      const auto consumed = published.use->consumed.find(name);
      if (is_new && consumed != published.use->consumed.end())
        problem_.counters[counter].left -= consumed->second;
      candidate.share.push_back({counter, amount});
    }
    const DeviceProblem::Item& item = problem_.items[candidate.item];
    for (const DeviceProblem::Draw& draw : item.is_shareable ? candidate.share : item.draws)
      candidate.weights[problem_.counters[draw.counter].unit] += draw.amount;
  }

  std::pair<int, bool> counter_for(const Name& name, Millis size) {
    const int counter = number_of(counters_, name);
    if (counter < std::ssize(problem_.counters)) return {counter, false};
    const size_t unit = units_.try_emplace(size, units_.size()).first->second;
    problem_.counters.push_back({size, unit % DeviceProblem::kUnits});
    return {counter, true};
  }

  // What a device takes of its pool. A counter that the pool lacks has less than nothing.
  void read_draws(const PublishedDevice& published, DeviceProblem::Item& item) {
    const Capacities& sizes = *published.pool->counters;
    for (const auto& [name, amount] : published.device->counters) {
      const auto known = counters_.find({published.pool, name});
      const auto size = known == counters_.end() ? sizes.find(name) : sizes.end();
      const int counter =
          known != counters_.end()
              ? known->second
              : counter_for({published.pool, name}, size == sizes.end() ? -1 : size->second).first;
      item.draws.push_back({counter, amount});
    }
    for (const auto& [set, groups] : published.device->compatibility_groups) {
      const auto holder = [&, &set = set](std::string_view group, bool is_set) {
        return number_of(holders_, {Name(published.pool, set), group, is_set});
      };
      item.groups.push_back({holder("", true)});
      for (const std::string& group : std::set(groups.begin(), groups.end()))
        item.groups.back().groups.push_back(holder(*std::ranges::find(groups, group), false));
    }
    problem_.holders.resize(holders_.size());
    meter_.spend(2 + 2 * std::ssize(item.draws) + 4 * std::ssize(item.groups));
  }

  void charge_uses(const DevicePool& pool) {
    meter_.spend_on(pool.devices.size());
    for (const PublishedDevice& published : pool.devices) {
      if (!published.use->is_used()) continue;
      DeviceProblem::Item item{};
      read_draws(published, item);
      for (const auto& [counter, amount] : item.draws) problem_.counters[counter].left -= amount;
      for (const auto& [set, groups] : item.groups) {
        ++problem_.holders[set];
        for (const int group : groups) ++problem_.holders[group];
      }
    }
  }

  int item_for(const PublishedDevice& published, const Node& node) {
    const int number = number_of(items_, &published);
    if (number < std::ssize(problem_.items)) return number;
    DeviceProblem::Item item{&published, published.device->is_shareable};
    const auto& sets = published.device->compatibility_groups;
    item.card = number_of(cards_, sets.empty() || item.is_shareable
                                      ? Name(&published, "")
                                      : Name(published.pool, sets.begin()->first));
    if (!published.device->counters.empty() && !published.use->is_used()) {
      if (charged_.insert(published.pool).second) charge_uses(*published.pool);
      read_draws(published, item);
    }
    if (published.is_gpu && node.gpus.links) {
      const auto [gpus, is_new] = gpus_.try_emplace(&node);
      if (is_new) gpus->second = NodeGpus::of(node, inventory_);
      const auto& in_order = gpus->second.devices;
      if (gpus->second.links != nullptr)
        item.link = static_cast<int>(std::ranges::find(in_order, &published) - in_order.begin());
    }
    problem_.items.push_back(std::move(item));
    return number;
  }

  Inventory& inventory_;
  WorkMeter& meter_;
  DeviceProblem problem_;
  Answer last_answer_;
  absl::flat_hash_map<std::pair<const DeviceExpression*, const PublishedDevice*>, bool> matches_;
  absl::flat_hash_map<const PublishedDevice*, int> items_;
  absl::flat_hash_map<Name, int> counters_;
  absl::flat_hash_map<Name, int> cards_;
  absl::flat_hash_map<std::tuple<Name, std::string_view, bool>, int> holders_;
  absl::flat_hash_map<std::string, int> attributes_;
  absl::flat_hash_map<std::string, int> values_;
  absl::flat_hash_map<std::vector<int>, int> kinds_;
  std::map<Millis, size_t> units_;
  std::set<const DevicePool*> charged_;
  std::map<const Node*, NodeGpus> gpus_;
};

}  // namespace

DeviceProblem DeviceProblem::of(std::span<const ClaimToServe> claims, Inventory& inventory,
                                WorkMeter& meter) {
  return ProblemBuilder(inventory, meter).build(claims);
}

NodeGpus NodeGpus::of(const Node& node, Inventory& inventory) {
  NodeGpus gpus;
  std::ranges::copy_if(inventory.site_of(node).devices, std::back_inserter(gpus.devices),
                       &PublishedDevice::is_gpu);
  if (node.gpus.links && node.gpus.links->count() == std::ssize(gpus.devices)) {
    gpus.links = node.gpus.links.get();
    std::ranges::sort(gpus.devices, {}, bus_order);
  }
  return gpus;
}

bool can_prepare(const Node& node, const Device& device) {
  // Allocating such a device means charging the node for it, and telling the kubelet in the pod.
  if (device.takes_node_resources) return false;
  return device.skipped_operations.empty() ||
         std::ranges::count(node.features, "DRAOptionalNodeOperations") > 0;
}

}  // namespace platoon
