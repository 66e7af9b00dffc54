#include "kubeclient/wire.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <climits>

namespace platoon::kube::wire {
namespace {

std::optional<uint64_t> take_varint(std::string_view& text) {
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const uint8_t*>(text.data()),
      static_cast<int>(std::min<size_t>(text.size(), INT_MAX)));
  uint64_t value = 0;
  if (!stream.ReadVarint64(&value)) return std::nullopt;
  text.remove_prefix(stream.CurrentPosition());
  return value;
}

// Leaves `message` at the field's bytes.
std::optional<FieldHead> seek(std::string_view& message, uint64_t number) {
  while (const std::optional<FieldHead> head = take_head(message)) {
    if (head->has_bytes && head->value > message.size()) break;
    if (head->number == number) return head;
    if (head->has_bytes) message.remove_prefix(head->value);
  }
  return std::nullopt;
}

}  // namespace

std::optional<FieldHead> take_head(std::string_view& text) {
  constexpr uint64_t kVarint = 0;
  constexpr uint64_t kBytes = 2;
  const std::optional<uint64_t> tag = take_varint(text);
  const std::optional<uint64_t> value = take_varint(text);
  if (!tag || !value || (*tag % 8 != kVarint && *tag % 8 != kBytes)) return std::nullopt;
  return FieldHead{*tag / 8, *tag % 8 == kBytes, *value};
}

std::string_view bytes_of(std::string_view message, uint64_t number) {
  const std::optional<FieldHead> head = seek(message, number);
  return head && head->has_bytes ? message.substr(0, head->value) : "";
}

uint64_t number_of(std::string_view message, uint64_t number) {
  const std::optional<FieldHead> head = seek(message, number);
  return head && !head->has_bytes ? head->value : 0;
}

}  // namespace platoon::kube::wire
