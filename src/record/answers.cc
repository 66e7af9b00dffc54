#include "record/answers.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>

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

// No attribute means false. Where a selector fails, the attribute is a number, so its lookup fails.
bool answer_selectors(api::ResourceSlice& slice, std::span<const cel::Selector> selectors,
                      size_t first) {
  const DeviceSlice model = to_slice(slice);
  bool has_added = false;
  for (int i = 0; i < slice.spec().devices_size(); ++i) {
    cel::Device input = selector_input(model.devices[i], model.driver);
    std::erase_if(input.attributes,
                  [](const auto& entry) { return entry.first.starts_with(kAnswerPrefix); });
    for (size_t number = first; number < selectors.size(); ++number) {
      const Result<bool> answer = selectors[number].matches(input);
      if (answer && !*answer) continue;
      auto& attribute = *slice.mutable_spec()->mutable_devices(i)->add_attributes();
      attribute.set_key(fmt::format("{}{}", kAnswerPrefix, number));
      if (answer) {
        attribute.mutable_value()->set_flag(true);
      } else {
        attribute.mutable_value()->set_number(0);
      }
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
  const size_t before = selectors_.size() + members_.size();
  const bool is_node = object.GetDescriptor() == api::Node::descriptor();
  if (is_node || object.GetDescriptor() == api::HyperNode::descriptor()) {
    Member member(is_node, metadata_of(object).name());
    if (known_members_.insert(member).second) members_.push_back(std::move(member));
  } else if (object.GetDescriptor()->file() == api::DeviceSelector::descriptor()->file()) {
    replace_selectors(object);
  }
  return selectors_.size() + members_.size() > before;
}

void Answers::replace_selectors(Message& message) {
  if (auto* cel = dynamic_cast<api::DeviceSelector::Cel*>(&message)) {
    // An empty selector does not compile either.
    const auto [lookup, is_new] = lookups_.try_emplace(cel->expression());
    if (is_new) {
      if (Result<cel::Selector> selector = cel::Selector::compile(cel->expression())) {
        lookup->second = fmt::format(
            "device.attributes['platoon.sched'][?'selector-{}'].orValue(false)", selectors_.size());
        selectors_.push_back(*std::move(selector));
      }
    }
    return cel->set_expression(lookup->second);
  }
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
    const size_t first = std::exchange(answered, selectors_.size());
    return first < answered && answer_selectors(*slice, selectors_, first);
  }
  auto* node = dynamic_cast<api::HyperNode*>(&object);
  const size_t first = std::exchange(answered, members_.size());
  return node != nullptr &&
         answer_patterns(*node->mutable_spec(), std::span(members_).subspan(first));
}

}  // namespace platoon
