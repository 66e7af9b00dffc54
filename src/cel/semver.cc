#include "cel/semver.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>

#include "model/text.h"

namespace platoon::cel {
namespace {

std::vector<std::string> split_at_dots(std::string_view text) {
  return absl::StrSplit(std::string(text), '.');
}

bool is_numeric(std::string_view part) {
  return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_padded(std::string_view part) {
  return is_numeric(part) && part.size() > 1 && part[0] == '0';
}

bool is_identifier(std::string_view part) {
  return !part.empty() && std::all_of(part.begin(), part.end(),
                                      [](char c) { return c == '-' || absl::ascii_isalnum(c); });
}

// Removes `mark` and what follows it from `text`, and returns what followed, split at dots.
std::vector<std::string> take_suffix(std::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  std::vector<std::string> parts = split_at_dots(text.substr(at + 1));
  text = text.substr(0, at);
  return parts;
}

Result<Semver> read(std::string_view text, bool is_loose) {
  const auto invalid = [text] { return fail(quote_text(text) + " is no semantic version"); };
  if (is_loose && text.starts_with('v')) text.remove_prefix(1);
  const std::vector<std::string> build = take_suffix(text, '+');
  Semver version{.prerelease = take_suffix(text, '-')};
  std::vector<std::string> numbers = split_at_dots(text);
  if (is_loose && numbers.size() < 3 && build.empty() && version.prerelease.empty()) {
    numbers.resize(3, "0");
  }
  if (numbers.size() != 3 || !std::all_of(build.begin(), build.end(), is_identifier)) {
    return invalid();
  }
  for (const std::string& part : version.prerelease) {
    if (!is_identifier(part) || is_padded(part)) return invalid();
  }
  for (size_t i = 0; i < 3; ++i) {
    const std::string& part = numbers[i];
    if (!is_numeric(part) || (!is_loose && is_padded(part))) return invalid();
    const auto parsed = std::from_chars(part.data(), part.data() + part.size(), version.numbers[i]);
    if (parsed.ec != std::errc()) return invalid();
  }
  return version;
}

std::strong_ordering compare_identifiers(const std::string& a, const std::string& b) {
  if (is_numeric(a) != is_numeric(b)) return is_numeric(b) <=> is_numeric(a);
  if (is_numeric(a) && a.size() != b.size()) return a.size() <=> b.size();
  return a <=> b;
}

}  // namespace

Result<Semver> Semver::parse(std::string_view text) { return read(text, false); }

Result<Semver> Semver::parse_loosely(std::string_view text) { return read(text, true); }

std::strong_ordering Semver::compare(const Semver& other) const {
  if (numbers != other.numbers) return numbers <=> other.numbers;
  if (prerelease.empty() || other.prerelease.empty()) {
    return prerelease.empty() <=> other.prerelease.empty();
  }
  return std::lexicographical_compare_three_way(prerelease.begin(), prerelease.end(),
                                                other.prerelease.begin(), other.prerelease.end(),
                                                compare_identifiers);
}

}  // namespace platoon::cel
