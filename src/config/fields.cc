#include "config/fields.h"

#include <algorithm>

#include <fmt/format.h>

#include "model/duration.h"

namespace platoon {
namespace {

constexpr int64_t kMostSeconds = 1'000'000'000;

void mark_read(const DocValue& value, Findings& findings) {
  findings.read.insert(&value);
  for (const DocValue& child : value.children) mark_read(child, findings);
}

}  // namespace

Field::Field(Findings& findings, const DocValue* value, const DocValue* place, std::string path)
    : findings_(&findings),
      value_(value != nullptr && value->is_null() ? nullptr : value),
      place_(value != nullptr ? value : place),
      path_(std::move(path)) {
  findings.read.insert(value);
}

bool Field::is(bool matches, std::string_view expected) const {
  if (value_ != nullptr && !matches) {
    refuse(fmt::format("expected {}, found {}", expected, value_->describe()));
  }
  return value_ != nullptr && matches;
}

Field Field::operator[](std::string_view key) const {
  const DocValue* member = is(*this && value_->is_map(), "a map") ? value_->find(key) : nullptr;
  return {*findings_, member, place_,
          fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", printable(shortened(key, 100)))};
}

std::vector<Field> Field::items() const {
  std::vector<Field> found;
  if (!is(*this && value_->is_list(), "a list")) return found;
  for (const DocValue& item : value_->children) {
    found.emplace_back(*findings_, &item, place_, fmt::format("{}[{}]", path_, found.size()));
  }
  std::erase_if(found, [](const Field& item) { return !item; });
  return found;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  std::vector<std::pair<std::string, Field>> found;
  if (!is(*this && value_->is_map(), "a map")) return found;
  for (const DocValue& member : value_->children)
    found.emplace_back(member.key, (*this)[member.key]);
  return found;
}

std::string Field::text(std::string_view fallback) const {
  return is(*this && value_->is_scalar(), "a string") ? value_->text : std::string(fallback);
}

std::string Field::required_text() const {
  std::string found = text();
  if (found.empty()) refuse("is missing");
  return found;
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> found;
  for (const Field& item : items()) found.push_back(item.required_text());
  return found;
}

size_t Field::one_of(std::initializer_list<std::string_view> words) const {
  const auto* found = std::ranges::find(words, text());
  return is(found != words.end(), fmt::format("{}", fmt::join(words, " or ")))
             ? found - words.begin()
             : 0;
}

bool Field::flag(bool fallback) const {
  const std::optional<bool> read = *this ? value_->as_bool() : std::nullopt;
  is(read.has_value(), "true or false");
  return read.value_or(fallback);
}

int64_t Field::integer(int64_t fallback, int64_t least, int64_t most) const {
  const std::optional<int64_t> read = *this ? value_->as_integer() : std::nullopt;
  const bool fits = read && *read >= least && *read <= most;
  is(fits, fmt::format("a whole number from {} to {}", least, most));
  return fits ? *read : fallback;
}

double Field::number(double fallback) const {
  const std::optional<double> read = *this ? value_->as_double() : std::nullopt;
  is(read.has_value(), "a number");
  return read.value_or(fallback);
}

Duration Field::seconds(Duration fallback) const {
  const int64_t count = integer(-1, 0, kMostSeconds);
  return count < 0 ? fallback : std::chrono::seconds(count);
}

Duration Field::duration(Duration fallback) const {
  const Duration read = parse_duration(text()).value_or(Duration::min());
  const bool fits = read >= Duration::zero() && read <= kLongestSetting;
  return is(fits, "a duration such as 15s, 2h30m or 7d") ? read : fallback;
}

const DocValue* Field::raw() const {
  if (value_ != nullptr) mark_read(*value_, *findings_);
  return value_;
}

std::string Field::located(std::string_view text) const {
  return fmt::format("{}: {}{}{}", place_in(findings_->file, *place_), path_,
                     path_.empty() ? "" : ": ", text);
}

void Field::refuse(std::string_view cause) const {
  if (!findings_->error) findings_->error = Error{located(cause)};
}

void Field::warn(std::string_view text) const { findings_->warnings.push_back(located(text)); }

void Field::has_no_effect(std::string_view why) const {
  if (raw() != nullptr) warn(fmt::format("has no effect: {}", why));
}

void Field::refuse_unread() const {
  if (value_ == nullptr || findings_->error) return;
  if (value_->is_list()) {
    for (const Field& item : items()) item.refuse_unread();
    return;
  }
  for (const DocValue& member : value_->children) {
    const bool was_read = findings_->read.contains(&member);
    const Field field = (*this)[member.key];
    was_read ? field.refuse_unread() : field.refuse("unknown field");
  }
}

}  // namespace platoon
