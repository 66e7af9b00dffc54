#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/byte_source.h"
#include "codec/document.h"

namespace platoon {

struct Place {
  int line = 1;
  int column = 1;
};

// Turns the events of a parser into documents for a sink. A call that returns false has set
// error().
class TreeBuilder {
 public:
  TreeBuilder(std::string_view name, int first_line, ByteSource& source, const DocumentSink& sink)
      : name_(name), line_offset_(first_line - 1), source_(&source), sink_(&sink) {}

  // A key or a value. `is_block` says that its text starts on the next line.
  bool scalar(DocValue::Type type, std::string_view text, Place place, std::string_view anchor = "",
              bool is_block = false);
  bool begin(DocValue::Type type, Place place, std::string_view anchor = "");
  bool end();
  bool alias(std::string_view anchor, Place place);

  bool refuse(Place place, std::string_view cause);
  const std::optional<Error>& error() const { return error_; }

 private:
  struct Open {
    DocValue value;
    std::string anchor;
    bool has_key = false;  // For a map: `key` awaits its value.
    DocValue key;
    bool streams = false;  // Its items go to the sink one by one.
  };
  struct Anchored {
    DocValue value;
    int64_t weight = 0;
  };

  DocValue make(DocValue::Type type, Place place) const;
  bool add(DocValue value, std::string_view anchor);
  bool charge(int64_t values, const DocValue& at);
  bool finish_map(DocValue& map);
  bool deliver(const Result<void>& result);
  bool refuse(const DocValue& at, std::string_view cause);

  std::string name_;
  int line_offset_;
  ByteSource* source_;
  const DocumentSink* sink_;
  std::vector<Open> open_;
  std::map<std::string, Anchored, std::less<>> anchors_;
  int64_t object_values_ = 0;
  int64_t kept_values_ = 0;  // In anchors, and in items that could not go to the sink.
  int64_t alias_allowance_ = 0;
  std::optional<Error> error_;
};

// These read to the end, or until the builder has an error.
void read_yaml(ByteSource& source, TreeBuilder& builder);
void read_json(ByteSource& source, TreeBuilder& builder);

}  // namespace platoon
