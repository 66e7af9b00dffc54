#include "model/marks/spelling.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "model/marks.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr std::string_view kOwnDomain = "platoon.sched";

struct KnownMark {
  std::string_view key;
  bool is_label = false;
};

constexpr auto kKnownMarks = std::to_array<KnownMark>({
    {marks::kGroup, true},
    {marks::kQueue, true},
    {marks::kUser, true},
    {marks::kMinMembers},
    {marks::kAutoGroup},
    {marks::kMixedModels},
    {marks::kRequiredLink},
    {marks::kRequiredTopology},
    {marks::kPreferredTopology},
    {marks::kSliceSize},
    {marks::kSliceRequiredTopology},
    {marks::kSlicePreferredTopology},
    {marks::kExpectedRuntime},
    {marks::kAcceptsEviction},
    {marks::kDoNotPreempt},
    {marks::kRollback},
    {marks::kCapacity},
    {marks::kSpares},
    {marks::kMovable},
    {marks::kLastCheckpoint},
    {marks::kEvictionNotice},
});

// How many letters must be added, dropped, replaced or swapped, whatever their case.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) { return absl::ascii_tolower(a[i - 1]) == b[j - 1]; };
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      cost[i][j] = std::min(
          {cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

// `right` is in lower case. Short words are allowed one slip, and others two.
bool is_slip_for(std::string_view text, std::string_view right) {
  const size_t most = right.size() <= 6 ? 1 : 2;
  return text.size() + most >= right.size() && text.size() <= right.size() + most &&
         edit_distance(text, right) <= most;
}

std::string_view name_in(std::string_view key) { return key.substr(key.find('/') + 1); }

// Null if the key, which has platoon's prefix, is like none.
const KnownMark* meant_by(std::string_view key) {
  const auto* found = std::ranges::find(kKnownMarks, key, &KnownMark::key);
  if (found == kKnownMarks.end()) {
    found = std::ranges::find_if(kKnownMarks, [&](const KnownMark& known) {
      return is_slip_for(name_in(key), name_in(known.key));
    });
  }
  return found == kKnownMarks.end() ? nullptr : found;
}

// Calls `visit(key, is_label)` for each key that has platoon's prefix.
template <class Visit>
void for_each_own_key(const Labels& labels, const Labels& annotations, Visit visit) {
  for (const Labels* place : {&labels, &annotations}) {
    for (size_t i = 0; i < place->size(); ++i) {
      if (has_own_prefix(place->key(i))) visit(place->key(i), place == &labels);
    }
  }
}

std::string_view place_name(bool is_label) { return is_label ? "label" : "annotation"; }

}  // namespace

bool has_own_prefix(std::string_view key) {
  // Nearly every key of every pod ends here.
  if (key.empty() || absl::ascii_tolower(key[0]) != 'p') return false;
  const size_t slash = key.find('/');
  if (slash == std::string_view::npos) return false;
  const std::string_view domain = key.substr(0, slash);
  return domain.starts_with(kOwnDomain) || domain == "platoon" || domain == "platoon.io" ||
         is_slip_for(domain, kOwnDomain);
}

std::string_view mark_meant_by(std::string_view key) {
  const KnownMark* meant = has_own_prefix(key) ? meant_by(key) : nullptr;
  return meant == nullptr ? "" : meant->key;
}

std::string near_miss_in(const Labels& labels, const Labels& annotations) {
  std::string problem;
  for_each_own_key(labels, annotations, [&](std::string_view key, bool is_label) {
    const KnownMark* meant = problem.empty() ? meant_by(key) : nullptr;
    // Beside the right mark, a wrong one does no harm.
    if (meant == nullptr || (meant->is_label ? labels : annotations).contains(meant->key)) return;
    problem = fmt::format("platoon does not read the {} {}: write the {} {}", place_name(is_label),
                          printable(key), place_name(meant->is_label), meant->key);
  });
  return problem;
}

std::vector<std::string> unknown_marks_in(const Labels& labels, const Labels& annotations) {
  std::vector<std::string> warnings;
  for_each_own_key(labels, annotations, [&](std::string_view key, bool is_label) {
    if (!key.starts_with(kOwnDomain) || meant_by(key) != nullptr) return;
    warnings.push_back(fmt::format("platoon does not know the {} {}, and ignores it",
                                   place_name(is_label), printable(key)));
  });
  return warnings;
}

}  // namespace platoon
