#pragma once

// What the files ask of controllers and webhooks that platoon does not play. Each kind and each
// mark is named once, however often it occurs.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "codec/document.h"
#include "proto/meta.pb.h"

namespace platoon {

class Omissions {
 public:
  // For an object of a kind that is not read. Nothing if it has no bearing on pods.
  std::optional<std::string> in_object(const DocValue& object, std::string_view kind,
                                       std::string_view group);
  // For a new pod, or a workload that makes one.
  std::vector<std::string> in_marks(const api::ObjectMeta& metadata);

 private:
  std::set<std::string, std::less<>> named_;
};

}  // namespace platoon
