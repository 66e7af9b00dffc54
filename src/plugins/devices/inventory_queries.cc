// What the inventory knows of a request before any node is asked.
#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"
#include "plugins/devices/inventory.h"

namespace platoon {
namespace {

// A family that these do not get to may match.
constexpr int64_t kStepsPerGlance = 10'000;

}  // namespace

std::shared_ptr<DeviceExpression> Inventory::expression(const std::string& text, bool is_derived) {
  std::shared_ptr<DeviceExpression>& known = expressions_[{text, is_derived}];
  if (known) return known;
  steps += 4 * std::ssize(text);
  return known = std::make_shared<DeviceExpression>(text, is_derived);
}

void Inventory::prepare(const DeviceWish::Choice& choice, Query& query) {
  asked_classes_.insert(choice.device_class);
  const DeviceClass* device_class = find_class(choice.device_class);
  if (device_class == nullptr) {
    query.problem = fmt::format("device class {} does not exist", choice.device_class);
    return;
  }
  if (!choice.unknown_mode.empty()) {
    query.problem = "platoon does not know the allocationMode " + quote_text(choice.unknown_mode);
    return;
  }
  const auto compiled = [&](const std::string& text, bool is_derived) {
    std::shared_ptr<DeviceExpression> made = expression(text, is_derived);
    if (query.problem.empty()) query.problem = made->fault();
    return made;
  };
  // The class's come first, and shield the others from the devices of other drivers.
  for (const auto* texts : {&device_class->selectors, &choice.selectors}) {
    for (const std::string& text : *texts) query.selectors.push_back(compiled(text, false));
  }
  for (const auto& [name, text] : choice.derived) query.derived[name] = compiled(text, true);
}

void Inventory::survey(const DeviceWish::Choice& choice, Query& query) {
  WorkMeter meter(steps, kStepsPerGlance);
  std::optional<GpuAmount> least;
  bool finds_unusable = false;
  for (const DeviceFamilies::Family& family : families_.all()) {
    const DeviceFamilies::Traits& traits = family.first;
    const Device device{.capacity = traits.capacity, .is_shareable = traits.is_shareable};
    const auto share = share_for(choice, device);
    if (!share || !DeviceFamilies::may_match(family, query.selectors, meter)) continue;
    finds_unusable = finds_unusable || traits.takes_node_resources;
    if (traits.takes_node_resources) continue;
    query.finds_wide = query.finds_wide || traits.is_wide;
    const GpuAmount gpus = traits.is_shareable ? gpus_in_share(device, *share) : kOneGpu;
    least = std::min(least.value_or(kOneGpu), traits.is_gpu ? gpus : GpuAmount());
  }
  if (least && !choice.is_admin) query.least_gpus = *least;
  if (!least && finds_unusable)
    query.problem = "platoon does not allocate devices with nodeAllocatableResources";
}

const Inventory::Query& Inventory::query(const DeviceWish::Choice& choice) {
  Query& query = queries_[choice];
  if (query.surveyed_at == query_epoch_) return query;
  query = {.surveyed_at = query_epoch_};
  prepare(choice, query);
  if (query.problem.empty()) survey(choice, query);
  return query;
}

bool Inventory::matches(const Query& query, const PublishedDevice& published) {
  WorkMeter meter(steps, kStepsPerGlance / 10);
  return query.problem.empty() && std::ranges::all_of(query.selectors, [&](const auto& selector) {
           const auto answer =
               selector->evaluate(*published.device, published.pool->driver, meter, true);
           return !answer || answer->is_match;
         });
}

void Inventory::sweep(const std::set<DeviceWish>& in_use) {
  std::map<DeviceWish::Choice, Query> kept;
  // A pod can name a class without a claim, and is only described anew if that class is noted.
  if (std::erase_if(asked_classes_, [&](auto& name) { return !classes_.contains(name); }) > 0)
    has_swept_missing_ = true;
  for (const DeviceWish& wish : in_use) {
    for (const auto& choices : wish.requests) {
      for (const DeviceWish::Choice& choice : choices) {
        kept.insert(queries_.extract(choice));
        asked_classes_.insert(choice.device_class);
      }
    }
  }
  queries_ = std::move(kept);
  std::erase_if(expressions_, [](const auto& entry) { return entry.second.use_count() == 1; });
  sweep_at_ = 2 * (queries_.size() + expressions_.size()) + kLeastSwept;
}

}  // namespace platoon
