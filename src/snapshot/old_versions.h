#pragma once

// Objects of older API versions. Most differ in no field that platoon reads, and need nothing here.

#include <optional>
#include <string_view>

#include "codec/document.h"
#include "snapshot/workloads.h"

namespace platoon {

// The API group that a kind has today.
std::string_view current_group(KindName kind);

// Whether it has no counterpart today.
bool is_too_old(KindName kind, std::string_view version);

// The object in today's form, if that differs. Its values keep their places in the file.
std::optional<DocValue> in_current_form(const DocValue& object, KindName kind,
                                        std::string_view version);

}  // namespace platoon
