#pragma once

// Lists and watches as the API server sends them, in protobuf or in JSON.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kubeclient/reflector.h"

namespace platoon::kube {

struct Item {
  Identity identity;  // Without a name if it cannot be read.
  std::string bytes;
};

struct Page {
  std::string version;
  std::string next;  // Empty on the last.
  std::vector<Item> items;
};

std::optional<Page> read_page(std::string_view body, bool protobuf);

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
