#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "codec/document.h"
#include "model/time.h"

namespace platoon {

// What has been found wrong with one configuration file.
struct Findings {
  std::string file;
  std::optional<Error> error;  // The first.
  std::vector<std::string> warnings;
  std::set<const DocValue*> read;
};

// A value of a configuration file, which may be absent. Reading it as what it is not records an
// error and gives the fallback, so callers need no checks. A field that nothing reads is an error.
class Field {
 public:
  Field(Findings& findings, const DocValue* value, const DocValue* place, std::string path);

  explicit operator bool() const { return value_ != nullptr; }
  Field operator[](std::string_view key) const;
  Field absent() const { return {*findings_, nullptr, place_, path_}; }
  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> members() const;

  std::string text(std::string_view fallback = "") const;
  std::string required_text() const;
  std::vector<std::string> texts() const;
  // The index of its text among `words`; 0 if it is absent.
  size_t one_of(std::initializer_list<std::string_view> words) const;
  bool flag(bool fallback) const;
  int64_t integer(int64_t fallback, int64_t least, int64_t most) const;
  double number(double fallback) const;
  // A whole number of seconds, from 0.
  Duration seconds(Duration fallback) const;
  // As Go writes it, or with days: "15s", "1m30s", "7d".
  Duration duration(Duration fallback) const;
  // For reading by other means; all that it holds counts as read.
  const DocValue* raw() const;

  void refuse(std::string_view cause) const;
  void warn(std::string_view text) const;
  // Warns if it is set.
  void has_no_effect(std::string_view why) const;
  // Refuses the first field in it that has not been read.
  void refuse_unread() const;

 private:
  bool is(bool matches, std::string_view expected) const;
  std::string located(std::string_view text) const;

  Findings* findings_;
  const DocValue* value_;
  const DocValue* place_;  // The value, or the nearest one around it.
  std::string path_;
};

}  // namespace platoon
