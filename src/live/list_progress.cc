#include "live/list_progress.h"

#include <algorithm>

namespace platoon {
namespace {

constexpr Duration kPatience = std::chrono::seconds(3);

}  // namespace

size_t ListProgress::add(const ObjectKind* kind) {
  sources_.push_back({kind});
  return sources_.size() - 1;
}

std::optional<std::vector<ObjectChange>> ListProgress::check(Time now) {
  const auto is_needed = [](const Source& one) { return !one.is_optional() && !one.is_current(); };
  const auto is_awaited = [](const Source& one) { return !one.is_current() && !one.is_late; };
  if (std::ranges::any_of(sources_, is_needed)) {
    deadline_.reset();
    return std::nullopt;
  }
  if (!deadline_) deadline_ = now + kPatience;
  if (now < *deadline_ && std::ranges::any_of(sources_, is_awaited)) return std::nullopt;

  std::vector<ObjectChange> changes;
  for (Source& source : sources_) {
    source.is_late = !source.is_current();
    // What a standby has seen of a kind will do, but the last leader may have allocated claims.
    const bool is_unlisted =
        source.is_late && (source.round < 0 || source.kind->model_kind == DeviceClaim::kKind);
    if (is_unlisted == source.is_told) continue;
    source.is_told = is_unlisted;
    const ObjectKind& kind = *source.kind;
    changes.push_back(is_unlisted ? ObjectChange::of(kind.resource(),
                                                     UnlistedKind{kind.model_kind, kind.key_prefix})
                                  : ObjectChange{UnlistedKind::kKind, kind.resource()});
  }
  return changes;
}

}  // namespace platoon
