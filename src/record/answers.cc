#include "record/answers.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "codec/convert_devices.h"
#include "codec/kinds.h"
#include "plugins/devices/inventory.h"
#include "proto/groups.pb.h"
#include "proto/resource.pb.h"

namespace platoon {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr std::string_view kAnswerPrefix = "platoon.sched/selector-";

// Nothing for false, or for no values. A failure is a number, on which the lookup fails too.
std::optional<api::ResourceSlice::Attribute> answer_to(const Answers::Question& question,
                                                       const cel::Device& device) {
  api::ResourceSlice::Attribute answer;
  if (!question.wants_values) {
    const Result<bool> is_match = question.expression.matches(device);
    if (is_match && *is_match) answer.set_flag(true);
    if (!is_match) answer.set_number(0);
  } else if (const auto values = question.expression.values(device)) {
    for (const cel::Scalar& value : *values) {
      if (const auto* number = std::get_if<int64_t>(&value)) answer.add_ints(*number);
      if (const auto* flag = std::get_if<bool>(&value)) answer.add_bools(*flag);
      if (const auto* text = std::get_if<std::string>(&value)) answer.add_strings(*text);
      if (const auto* version = std::get_if<cel::Version>(&value))
        answer.add_versions(version->text);
    }
  } else {
    answer.set_number(0);
  }
  return answer.ByteSizeLong() == 0 ? std::nullopt : std::optional(std::move(answer));
}

bool answer_selectors(api::ResourceSlice& slice, std::span<const Answers::Question> questions,
                      size_t first) {
  const DeviceSlice model = to_slice(slice);
  bool has_added = false;
  for (int i = 0; i < slice.spec().devices_size(); ++i) {
    cel::Device input = selector_input(model.devices[i], model.driver);
    std::erase_if(input.attributes,
                  [](const auto& entry) { return entry.first.starts_with(kAnswerPrefix); });
    for (size_t number = first; number < questions.size(); ++number) {
      auto answer = answer_to(questions[number], input);
      if (!answer) continue;
      auto& attribute = *slice.mutable_spec()->mutable_devices(i)->add_attributes();
      attribute.set_key(fmt::format("{}{}", kAnswerPrefix, number));
      *attribute.mutable_value() = *std::move(answer);
      has_added = true;
    }
  }
  return has_added;
}

bool has_pattern(const api::HyperNode::Member& member) {
  return !member.selector().regex_match().pattern().empty();
}

bool answer_patterns(api::HyperNode::Spec& spec,
                     std::span<const std::pair<bool, std::string>> candidates) {
  const int before = spec.members_size();
  for (int i = 0; i < before && !candidates.empty(); ++i) {
    if (!has_pattern(spec.members(i))) continue;
    const std::string type = spec.members(i).type();
    const RE2 pattern(spec.members(i).selector().regex_match().pattern(), RE2::Quiet);
    for (const auto& [is_node, name] : candidates) {
      if (is_node != (type == "Node") || !RE2::PartialMatch(name, pattern)) continue;
      api::HyperNode::Member& added = *spec.add_members();
      added.set_type(type);
      added.mutable_selector()->mutable_exact_match()->set_name(name);
    }
  }
  return spec.members_size() > before;
}

}  // namespace

bool Answers::learn(Message& object) {
  const size_t before = questions_.size() + members_.size();
  const bool is_node = object.GetDescriptor() == api::Node::descriptor();
  if (is_node || object.GetDescriptor() == api::HyperNode::descriptor()) {
    Member member(is_node, metadata_of(object).name());
    if (known_members_.insert(member).second) members_.push_back(std::move(member));
  } else if (object.GetDescriptor()->file() == api::DeviceSelector::descriptor()->file()) {
    replace_selectors(object);
  }
  return questions_.size() + members_.size() > before;
}

// Empty for an expression that does not compile, so that the lookup does not either.
const std::string& Answers::lookup_for(const std::string& expression, bool wants_values) {
  const auto [lookup, is_new] = lookups_.try_emplace({expression, wants_values});
  if (!is_new) return lookup->second;
  if (Result<cel::Selector> compiled = cel::Selector::compile(expression)) {
    lookup->second =
        fmt::format("device.attributes['platoon.sched'][?'selector-{}'].{}", questions_.size(),
                    wants_values ? "orValue([]).map(x, x)" : "orValue(false)");
    questions_.push_back({*std::move(compiled), wants_values});
  }
  return lookup->second;
}

void Answers::replace_selectors(Message& message) {
  if (auto* cel = dynamic_cast<api::DeviceSelector::Cel*>(&message))
    return cel->set_expression(lookup_for(cel->expression(), false));
  if (auto* derived = dynamic_cast<api::DeviceClaimSpec::Derived*>(&message))
    return derived->set_expression(lookup_for(derived->expression(), true));
  const google::protobuf::Reflection& access = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) replace_selectors(*access.MutableMessage(&message, field));
    for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i)
      replace_selectors(*access.MutableRepeatedMessage(&message, field, i));
  }
}

bool Answers::takes_answers(const Message& object) {
  if (const auto* node = dynamic_cast<const api::HyperNode*>(&object))
    return std::ranges::any_of(node->spec().members(), has_pattern);
  return object.GetDescriptor() == api::ResourceSlice::descriptor();
}

bool Answers::add_to(Message& object, size_t& answered) const {
  if (auto* slice = dynamic_cast<api::ResourceSlice*>(&object)) {
    const size_t first = std::exchange(answered, questions_.size());
    return first < answered && answer_selectors(*slice, questions_, first);
  }
  auto* node = dynamic_cast<api::HyperNode*>(&object);
  const size_t first = std::exchange(answered, members_.size());
  return node != nullptr &&
         answer_patterns(*node->mutable_spec(), std::span(members_).subspan(first));
}

}  // namespace platoon
