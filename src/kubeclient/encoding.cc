#include "kubeclient/encoding.h"

#include <arpa/inet.h>

#include <cstring>

#include <nlohmann/json.hpp>

#include "kubeclient/wire.h"

namespace platoon::kube {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostEventBytes = 64 << 20;
constexpr size_t kMostJsonPageBytes = size_t{2} << 30;
// The protobuf field number of the metadata in every object and list.
constexpr int kMetadata = 1;
// Serializing JSON recurses, so values that are nested deeper than this are dropped while parsing.
constexpr int kMostDepth = 64;

Json parse(std::string_view text) {
  return Json::parse(
      text,
      [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth < kMostDepth; },
      /*allow_exceptions=*/false);
}

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

std::string text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

// `text` is where the item's bytes are kept.
Item json_item(const Json& object, std::string& text) {
  text = object.dump();
  const Json& meta = member(object, "metadata");
  return {{text_of(meta, "namespace"), text_of(meta, "name"), text_of(meta, "uid"),
           text_of(meta, "resourceVersion")},
          text};
}

std::string text_at(std::string_view message, int number) {
  return std::string(wire::bytes_of(message, number));
}

// The metadata comes first, so damage further on leaves it whole.
Item protobuf_item(std::string_view bytes) {
  enum { kName = 1, kNamespace = 3, kUid = 5, kVersion = 6 };
  const std::string_view meta = wire::bytes_of(bytes, kMetadata);
  return {{text_at(meta, kNamespace), text_at(meta, kName), text_at(meta, kUid),
           text_at(meta, kVersion)},
          bytes};
}

// Takes the next frame off `left`, if it is whole. In protobuf a frame follows its length, which
// has four bytes in network order. In JSON it is a line.
std::optional<std::string_view> take_frame(std::string_view& left, bool protobuf) {
  if (!protobuf) {
    const size_t end = left.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view line = left.substr(0, end);
    left.remove_prefix(end + 1);
    return line;
  }
  uint32_t length = 0;
  if (left.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, left.data(), sizeof length);
  const std::string_view frame = left.substr(sizeof length, ntohl(length));
  if (frame.size() < ntohl(length)) return std::nullopt;
  left.remove_prefix(sizeof length + frame.size());
  return frame;
}

std::optional<WatchEvent> read_event(std::string_view frame, bool protobuf, std::string& text) {
  WatchEvent event;
  if (protobuf) {
    enum { kType = 1, kObject = 2, kRaw = 1 };
    const std::string_view object = wire::bytes_of(wire::bytes_of(frame, kObject), kRaw);
    event.type = text_at(frame, kType);
    if (object.empty()) return std::nullopt;
    if (event.type == "ERROR") return WatchEvent{event.type, {}, read_status(object, true)};
    event.object = protobuf_item(unwrap(object));
    return event;
  }
  const Json json = parse(frame);
  if (!json.is_object()) return std::nullopt;
  event = {text_of(json, "type"), json_item(member(json, "object"), text)};
  if (event.type == "ERROR") event.status = read_status(event.object.bytes, false);
  return event;
}

}  // namespace

bool PageDecoder::feed(std::string_view data, bool protobuf) {
  buffer_ += data;
  is_protobuf_ = protobuf;
  if (!protobuf) return buffer_.size() <= kMostJsonPageBytes;
  std::string_view left = buffer_;
  if (part_ == Part::kMagic && left.starts_with(wire::kMagic)) {
    left.remove_prefix(wire::kMagic.size());
    part_ = Part::kEnvelope;
  }
  while ((part_ == Part::kEnvelope || part_ == Part::kList) && take_field(left)) {
  }
  buffer_.erase(0, buffer_.size() - left.size());
  return buffer_.size() <= kMostEventBytes;
}

bool PageDecoder::take_field(std::string_view& left) {
  enum { kItem = 2, kVersion = 2, kNextPage = 3 };
  std::string_view rest = part_ == Part::kList ? left.substr(0, list_bytes_) : left;
  const size_t visible = rest.size();
  const std::optional<wire::FieldHead> head = wire::take_head(rest);
  if (!head || !head->has_bytes) return false;
  if (part_ == Part::kEnvelope && head->number == wire::kEnvelopeContent) {
    left = rest;
    list_bytes_ = head->value;
    part_ = Part::kList;
    return true;
  }
  if (head->value > rest.size()) return false;
  const std::string_view bytes = rest.substr(0, head->value);
  const size_t taken = visible - rest.size() + bytes.size();
  left.remove_prefix(taken);
  if (part_ != Part::kList) return true;
  if (head->number == kMetadata) page_ = {text_at(bytes, kVersion), text_at(bytes, kNextPage)};
  if (head->number == kItem) handle_(protobuf_item(bytes), true);
  list_bytes_ -= taken;
  if (list_bytes_ == 0) part_ = Part::kEnd;
  return true;
}

std::optional<Page> PageDecoder::finish() {
  if (!is_protobuf_) {
    const Json list = parse(buffer_);
    page_ = {text_of(member(list, "metadata"), "resourceVersion"),
             text_of(member(list, "metadata"), "continue")};
    std::string text;
    for (const Json& item : member(list, "items")) handle_(json_item(item, text), false);
  }
  if (page_.version.empty() || (is_protobuf_ && part_ != Part::kEnd)) return std::nullopt;
  return page_;
}

bool WatchDecoder::feed(std::string_view data, bool protobuf,
                        const std::function<bool(const WatchEvent&)>& handle) {
  buffer_ += data;
  if (!protobuf && data.find('\n') == std::string_view::npos)
    return buffer_.size() <= kMostEventBytes;
  std::string_view left = buffer_;
  while (const std::optional<std::string_view> frame = take_frame(left, protobuf)) {
    if (frame->empty()) continue;
    std::string text;
    const std::optional<WatchEvent> event = read_event(*frame, protobuf, text);
    if (!event || !handle(*event)) return false;
  }
  buffer_.erase(0, buffer_.size() - left.size());
  return buffer_.size() <= kMostEventBytes;
}

}  // namespace platoon::kube
