#pragma once

#include "codec/convert.h"

namespace platoon {

// Adds the entries of `more` whose names `entries` lacks.
void add_missing(Repeated<api::QuantityEntry>& entries, const Repeated<api::QuantityEntry>& more);

// The API server's defaults that need no other object. They change nothing in a pod that has them.
void apply_plain_defaults(api::Pod& pod);

}  // namespace platoon
