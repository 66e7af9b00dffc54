#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "cel/selector.h"
#include "model/devices.h"
#include "plugins/devices/meter.h"

namespace platoon {

// A selector or a derived attribute. It is evaluated once for devices that look the same to it.
class DeviceExpression {
 public:
  struct Answer {
    bool is_match = false;
    Device::Attribute derived;
    std::string fault;
  };

  DeviceExpression(std::string text, bool is_derived);

  // Why it does not compile, if so. It must then not be evaluated.
  const std::string& fault() const { return fault_; }
  const cel::Reads& reads() const { return reads_; }

  // Nothing if the work ran out. Kubernetes lets one evaluation cost more than a whole question
  // may, so the first costly one of a question is not charged to it, unless `is_glance`.
  std::optional<Answer> evaluate(const Device& device, const std::string& driver, WorkMeter& meter,
                                 bool is_glance = false);

 private:
  Answer run(const cel::Device& input, cel::Budget& budget) const;
  std::string complaint(const Error& error) const;

  std::string text_;
  bool is_derived_;
  Result<cel::Selector> selector_;
  std::string fault_;
  cel::Reads reads_;
  // By what it reads.
  std::unordered_map<std::string, Answer> cheap_answers_;
  std::unordered_map<std::string, Answer> costly_answers_;
  // For costly evaluations. One that reads a UUID would otherwise be run on every device.
  int64_t allowance_ = 4 * cel::kMaxCost;
};

// Appends bytes that are equal only for equal values.
template <class Number>
void append_number(std::string& to, Number number) {
  to.append(reinterpret_cast<const char*>(&number), sizeof number);
}
inline void append_text(std::string& to, std::string_view text) {
  append_number(to, static_cast<uint32_t>(text.size()));
  to += text;
}
void append_value(std::string& to, const Device::Attribute::Value& value, bool is_version);
// All that an expression with these reads can see of a device.
void append_view(std::string& to, const Device& device, const std::string& driver,
                 const cel::Reads& reads);

// What a selector's variable `device` holds, as far as it is read.
cel::Device selector_input(const Device& device, const std::string& driver,
                           const cel::Reads& reads = {.is_everything = true});

}  // namespace platoon
