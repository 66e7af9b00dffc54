#pragma once

// YAML and JSON documents as trees in which every value knows its place.
//
// Text reads as kubectl reads it: YAML 1.1 (`yes` is a boolean), with anchors and merge keys, in
// UTF-8 or UTF-16. A file may be gzipped. A key that a map holds twice is an error.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"
#include "model/text.h"

namespace platoon {

class ByteSource;

struct DocValue {
  enum class Type : uint8_t { kNull, kBool, kNumber, kString, kList, kMap };

  Type type = Type::kNull;
  // From 1. For a member of a map, the place of its key.
  int line = 0;
  int column = 0;
  // The line on which the text of a scalar starts: for `key: |`, the one after the key.
  int text_line = 0;
  std::string key;                 // Set for a member of a map.
  std::string text;                // A scalar as it was written, less quotes and escapes.
  std::vector<DocValue> children;  // A list's items or a map's members, in the order written.

  bool is_null() const { return type == Type::kNull; }
  bool is_list() const { return type == Type::kList; }
  bool is_map() const { return type == Type::kMap; }
  // A boolean, number or string.
  bool is_scalar() const { return !is_null() && !is_list() && !is_map(); }

  // A map's member, or null if there is none or this is no map.
  const DocValue* find(std::string_view name) const;
  // The text of a map's member; empty if it is absent or no scalar.
  std::string_view text_of(std::string_view name) const;

  // Nothing for a value of another type: the string "1" is no integer.
  std::optional<bool> as_bool() const;
  std::optional<int64_t> as_integer() const;
  std::optional<double> as_double() const;

  // For messages: `a list`, `the number 3`, `the string "x"`.
  std::string describe() const;
};

// The documents in `text`, less the empty ones. An error starts with "NAME:LINE:COLUMN: ".
// For text that is embedded in another document, `first_line` is its `text_line` there.
[[nodiscard]] Result<std::vector<DocValue>> parse_documents(std::string_view text,
                                                            std::string_view name,
                                                            int first_line = 1);

// The same for a file, or for standard input if `path` is "-".
[[nodiscard]] Result<std::vector<DocValue>> read_documents(const std::string& path);

[[nodiscard]] Result<DocValue> parse_json_object(std::string_view text, std::string_view name);

struct DocumentSink {
  std::function<Result<void>(DocValue document)> document;
  // If set, gets the `items` of a list one by one, with as much of the list as has been read. The
  // list's document then holds only items whose kind could not be known yet.
  std::function<Result<void>(const DocValue& item, const DocValue& list)> item;
};

// Holds one object at a time. Stops at the first error, which may be the sink's.
[[nodiscard]] Result<void> stream_documents(const std::string& path, const DocumentSink& sink);
[[nodiscard]] Result<void> stream_documents(ByteSource& source, std::string_view name,
                                            const DocumentSink& sink);

// What messages call a path, and a place in it: "NAME:LINE:COLUMN".
std::string input_name(const std::string& path);
std::string place_in(std::string_view name, const DocValue& value);

}  // namespace platoon
