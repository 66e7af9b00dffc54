#pragma once

// The list of what --anonymize leaves as it is: only words that are public, and that the scheduler
// goes by or a reader needs. docs/record.md sums it up.

#include <string_view>

#include "record/aliases.h"

namespace platoon {

// Tells `aliases` the words and phrases that stay in any place.
void keep_public_words(Aliases& aliases);

// Whether a text stays whole in a field, which is named as "PodSpec.scheduler_name".
bool stays_in_field(std::string_view field, std::string_view text);
// Whether it stays as a value of the label, annotation or taint of this key.
bool stays_under_key(std::string_view key, std::string_view text);
bool stays_as_json_member(std::string_view name);
bool stays_in_gpu_printout(std::string_view cell);

}  // namespace platoon
