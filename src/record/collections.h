#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "codec/kinds.h"
#include "kubeclient/client.h"

namespace platoon {

// The start of the warning about kinds that the server does not have.
inline constexpr std::string_view kAbsentKinds = "skipped, since the server lacks them";

// In the order in which a snapshot lists them.
const std::vector<ObjectKind>& recorded_kinds();

// A kind, at the version that a server has.
struct Collection {
  const ObjectKind* kind = nullptr;
  std::string version;

  // Across all namespaces, if `ns` is empty.
  std::string path(const std::string& ns) const;
};

// The collections that a recording holds and that the client may list. It fails without pods or
// nodes; other kinds that are absent or forbidden are left out with a warning. With `ns`, only
// the kinds of a namespace count.
[[nodiscard]] Result<std::vector<Collection>> find_collections(
    kube::Client& client, const std::function<void(const std::string&)>& warn,
    const std::stop_token& stop, const std::string& ns = "");

}  // namespace platoon
