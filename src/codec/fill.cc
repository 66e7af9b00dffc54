#include "codec/fill.h"

#include <google/protobuf/descriptor.h>

#include <cmath>

#include "codec/json_text.h"
#include "codec/timestamp.h"
#include "model/duration.h"
#include "model/quantity.h"
#include "proto/meta.pb.h"

namespace platoon {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

class Filler {
 public:
  bool strict = false;
  std::vector<FieldProblem> problems;

  void fill(const DocValue& value, Message& message) {
    const Descriptor* type = message.GetDescriptor();
    if (type == api::Quantity::descriptor())
      return fill_quantity(value, static_cast<api::Quantity&>(message));
    if (type == api::Time::descriptor()) return fill_time(value, static_cast<api::Time&>(message));
    if (type == api::Duration::descriptor())
      return fill_duration(value, static_cast<api::Duration&>(message));
    if (type == api::RawJson::descriptor()) {
      return static_cast<api::RawJson&>(message).set_text(json_text(value));
    }
    if (!value.is_map()) return expected("a map", value);
    if (strict) refuse_unknown(value, *type);
    for (int i = 0; i < type->field_count(); ++i) {
      const FieldDescriptor* field = type->field(i);
      if (field->name() == "inlined") {
        fill(value, *message.GetReflection()->MutableMessage(&message, field));
        continue;
      }
      const DocValue* member = value.find(field->json_name());
      if (member == nullptr || member->is_null()) continue;
      path_.push_back({member, -1});
      if (field->is_repeated()) {
        fill_repeated(*member, message, field);
      } else {
        set(*member, message, field);
      }
      path_.pop_back();
    }
  }

 private:
  struct Step {
    const DocValue* member;
    int index;  // For an item of a list.
  };

  void refuse_unknown(const DocValue& map, const Descriptor& type) {
    for (const DocValue& member : map.children) {
      bool is_known = false;
      for (int i = 0; i < type.field_count(); ++i)
        is_known |= type.field(i)->json_name() == member.key;
      if (!is_known) problems.push_back({&member, "unknown field " + quote_text(member.key)});
    }
  }

  void fill_repeated(const DocValue& value, Message& message, const FieldDescriptor* field) {
    const bool is_map =
        field->message_type() != nullptr && field->message_type()->name().ends_with("Entry");
    if (is_map ? !value.is_map() : !value.is_list())
      return expected(is_map ? "a map" : "a list", value);
    int index = 0;
    for (const DocValue& child : value.children) {
      path_.push_back({&child, is_map ? -1 : index++});
      if (is_map) {
        Message& entry = *message.GetReflection()->AddMessage(&message, field);
        entry.GetReflection()->SetString(&entry, entry.GetDescriptor()->field(0), child.key);
        if (!child.is_null()) set(child, entry, entry.GetDescriptor()->field(1));
      } else if (!child.is_null()) {
        set(child, message, field);
      }
      path_.pop_back();
    }
  }

  // Only messages, strings, flags and numbers of 64 bits are ever repeated.
  void set(const DocValue& value, Message& message, const FieldDescriptor* field) {
    const google::protobuf::Reflection& access = *message.GetReflection();
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      return fill(value, field->is_repeated() ? *access.AddMessage(&message, field)
                                              : *access.MutableMessage(&message, field));
    }
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      // People leave the quotes off labels such as `rack: 1`.
      if (!value.is_scalar()) return expected("a string", value);
      if (field->is_repeated()) return access.AddString(&message, field, value.text);
      return access.SetString(&message, field, value.text);
    }
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) {
      const std::optional<bool> flag = value.as_bool();
      if (!flag) return expected("true or false", value);
      if (field->is_repeated()) return access.AddBool(&message, field, *flag);
      return access.SetBool(&message, field, *flag);
    }
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
      const std::optional<double> real = value.as_double();
      if (!real || !std::isfinite(*real)) return expected("a number", value);
      return access.SetDouble(&message, field, *real);
    }
    const std::optional<int64_t> number = value.as_integer();
    if (!number) return expected("a whole number", value);
    if (field->is_repeated()) return access.AddInt64(&message, field, *number);
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64)
      return access.SetInt64(&message, field, *number);
    if (*number != static_cast<int32_t>(*number)) return expected("a number of 32 bits", value);
    access.SetInt32(&message, field, static_cast<int32_t>(*number));
  }

  void fill_quantity(const DocValue& value, api::Quantity& quantity) {
    const std::optional<Millis> millis =
        value.is_scalar() ? parse_quantity(value.text) : std::nullopt;
    if (!millis) return expected("a quantity such as 8, 500m or 64Gi", value);
    if (*millis < 0) return expected("a quantity that is not negative", value);
    quantity.set_text(value.text);
  }

  void fill_time(const DocValue& value, api::Time& time) {
    const std::optional<Time> parsed = parse_timestamp(value.text);
    if (!parsed) return expected("a time such as 2025-03-01T12:00:00Z", value);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(*parsed);
    time.set_seconds(seconds.time_since_epoch().count());
    time.set_nanos(static_cast<int32_t>(std::chrono::nanoseconds(*parsed - seconds).count()));
  }

  void fill_duration(const DocValue& value, api::Duration& duration) {
    if (!parse_duration(value.text)) return expected("a duration such as 90m", value);
    duration.set_text(value.text);
  }

  void expected(std::string_view what, const DocValue& value) {
    std::string text;
    for (const Step& step : path_) {
      if (step.index >= 0) {
        text += '[' + std::to_string(step.index) + ']';
      } else {
        text += (text.empty() ? "" : ".") + printable(shortened(step.member->key, 100));
      }
    }
    text.append(text.empty() ? "expected " : ": expected ").append(what);
    problems.push_back({&value, text + ", found " + value.describe()});
  }

  std::vector<Step> path_;
};

}  // namespace

std::vector<FieldProblem> fill_message(const DocValue& object, Message& message, bool strict) {
  Filler filler;
  filler.strict = strict;
  filler.fill(object, message);
  return std::move(filler.problems);
}

}  // namespace platoon
