#include "plugins/devices/expression.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/text.h"

namespace platoon {
namespace {

// Real selectors cost some tens.
constexpr int64_t kCheapCost = 10'000;
constexpr size_t kMostCheapAnswers = 64;
constexpr int64_t kStepsPerLookup = 4;
constexpr int64_t kStepsPerInput = 40;

// As a cel::Scalar or a cel::Attribute.
template <class Seen>
Seen as_seen(const Device::Attribute::Value& value, bool is_version) {
  if (is_version) return cel::Version{std::get<std::string>(value)};
  return std::visit([](const auto& held) { return Seen(held); }, value);
}

std::string qualified(const std::string& name, const std::string& driver) {
  return name.find('/') == std::string::npos ? driver + '/' + name : name;
}

// With its slash. As a name, it stands for all of the domain that is not read.
std::string_view domain_of(std::string_view name) { return name.substr(0, name.find('/') + 1); }

Device::Attribute attribute_from(const std::vector<cel::Scalar>& values) {
  Device::Attribute attribute;
  attribute.list.emplace();
  for (const cel::Scalar& value : values) {
    std::visit(
        [&]<class T>(const T& held) {
          attribute.is_version = std::is_same_v<T, cel::Version>;
          if constexpr (std::is_same_v<T, cel::Version>) {
            attribute.list->emplace_back(held.text);
          } else {
            attribute.list->emplace_back(held);
          }
        },
        value);
  }
  return attribute;
}

}  // namespace

void append_value(std::string& to, const Device::Attribute::Value& value, bool is_version) {
  to += static_cast<char>(is_version ? 3 : value.index());
  if (const auto* text = std::get_if<std::string>(&value)) append_text(to, *text);
  if (const auto* number = std::get_if<int64_t>(&value)) append_number(to, *number);
  if (const auto* flag = std::get_if<bool>(&value)) append_number(to, *flag);
}

void append_view(std::string& to, const Device& device, const std::string& driver,
                 const cel::Reads& reads) {
  append_text(to, driver);
  append_number(to, device.is_shareable);
  for (const auto& entry : device.attributes) {
    const auto& [name, attribute] = *entry;
    const bool is_read = reads.includes(name);
    to += !is_read ? 'u' : attribute.list ? 'l' : 'a';
    append_text(to, is_read ? name : domain_of(name));
    if (!is_read) continue;
    for (const auto& value : attribute.values()) append_value(to, value, attribute.is_version);
  }
  for (const auto& [name, capacity] : device.capacity) {
    to += 'c';
    append_text(to, name);
    append_number(to, reads.includes(qualified(name, driver)) ? capacity.value : 0);
  }
  to += '.';
}

cel::Device selector_input(const Device& device, const std::string& driver,
                           const cel::Reads& reads) {
  cel::Device seen{driver, device.is_shareable};
  for (const auto& entry : device.attributes) {
    const auto& [name, attribute] = *entry;
    if (!reads.includes(name)) {
      seen.attributes.try_emplace(std::string(domain_of(name)));
    } else if (!attribute.list) {
      seen.attributes[name] = as_seen<cel::Attribute>(attribute.value, attribute.is_version);
    } else {
      auto& items = seen.attributes[name].emplace<std::vector<cel::Scalar>>();
      for (const Device::Attribute::Value& item : *attribute.list)
        items.push_back(as_seen<cel::Scalar>(item, attribute.is_version));
    }
  }
  for (const auto& [name, capacity] : device.capacity)
    seen.capacity[qualified(name, driver)] = capacity.value;
  return seen;
}

DeviceExpression::DeviceExpression(std::string text, bool is_derived)
    : text_(std::move(text)), is_derived_(is_derived), selector_(cel::Selector::compile(text_)) {
  if (selector_) {
    reads_ = selector_->reads();
  } else {
    fault_ = complaint(selector_.error());
  }
}

std::string DeviceExpression::complaint(const Error& error) const {
  return fmt::format("the selector {} fails: {}", quote_text(text_), error.message);
}

DeviceExpression::Answer DeviceExpression::run(const cel::Device& input,
                                               cel::Budget& budget) const {
  if (is_derived_) {
    const auto values = selector_->values(input, &budget);
    if (!values) return {.fault = complaint(values.error())};
    return {.derived = attribute_from(*values)};
  }
  const Result<bool> is_match = selector_->matches(input, &budget);
  if (!is_match) return {.fault = complaint(is_match.error())};
  return {.is_match = *is_match};
}

std::optional<DeviceExpression::Answer> DeviceExpression::evaluate(const Device& device,
                                                                   const std::string& driver,
                                                                   WorkMeter& meter,
                                                                   bool is_glance) {
  std::string view;
  view.reserve(256);
  append_view(view, device, driver, reads_);
  if (!meter.spend(kStepsPerLookup + std::ssize(view) / 32)) return std::nullopt;
  if (const auto found = cheap_answers_.find(view); found != cheap_answers_.end())
    return found->second;
  if (const auto found = costly_answers_.find(view); found != costly_answers_.end())
    return found->second;

  const bool may_overdraw = !is_glance && !meter.has_overdrawn();
  const auto most = static_cast<int64_t>(cel::kMaxCost);
  const int64_t limit = std::min({is_glance ? kCheapCost : std::max(allowance_, kCheapCost), most,
                                  may_overdraw ? most : meter.left()});
  cel::Budget budget(limit);
  Answer answer = run(selector_input(device, driver, reads_), budget);
  const int64_t cost = std::min(static_cast<int64_t>(budget.spent()), limit);
  const bool is_costly = cost > kCheapCost;
  if (is_costly) allowance_ -= cost;
  if (is_costly && may_overdraw) {
    meter.overdraw(cost);
  } else {
    meter.spend(kStepsPerInput + cost);
  }
  if (budget.is_exhausted() && limit < most) return std::nullopt;
  if (cheap_answers_.size() == kMostCheapAnswers) cheap_answers_.clear();
  (is_costly ? costly_answers_ : cheap_answers_).emplace(std::move(view), answer);
  return answer;
}

}  // namespace platoon
