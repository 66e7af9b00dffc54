#pragma once

// Lists and watches as the API server sends them, in protobuf or in JSON.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "kubeclient/reflector.h"

namespace platoon::kube {

struct Item {
  Identity identity;       // Without a name if it cannot be read.
  std::string_view bytes;  // Valid for the call that it is handed to.
};

struct Page {
  std::string version;
  std::string next;  // Empty on the last.
};

// Cuts one page of a list into items. In protobuf it holds only the one that is arriving.
class PageDecoder {
 public:
  explicit PageDecoder(std::function<void(const Item&, bool protobuf)> handle)
      : handle_(std::move(handle)) {}

  // False if the page is damaged.
  bool feed(std::string_view data, bool protobuf);
  // Nothing if the page was not whole, or no list.
  std::optional<Page> finish();

 private:
  enum class Part { kMagic, kEnvelope, kList, kEnd };

  // Returns false if `left` lacks the rest of the next field.
  bool take_field(std::string_view& left);

  std::function<void(const Item&, bool protobuf)> handle_;
  std::string buffer_;
  bool is_protobuf_ = false;
  Part part_ = Part::kMagic;
  uint64_t list_bytes_ = 0;  // Yet to come.
  Page page_;
};

struct WatchEvent {
  std::string type;
  Item object;
  Status status;  // For the type ERROR.
};

// Cuts a watch into events, however it arrives in pieces.
class WatchDecoder {
 public:
  // False if the stream is damaged, or `handle` returned false.
  bool feed(std::string_view data, bool protobuf,
            const std::function<bool(const WatchEvent&)>& handle);

 private:
  std::string buffer_;
};

}  // namespace platoon::kube
