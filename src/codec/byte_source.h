#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "model/result.h"

struct gzFile_s;

namespace platoon {

// The text of a file or a string, piece by piece: unzipped, in UTF-8, without a byte-order mark.
class ByteSource {
 public:
  // "-" is standard input.
  static Result<ByteSource> open(const std::string& path);
  // `text` must outlive this.
  explicit ByteSource(std::string_view text);

  // What has been read and not yet consumed. Empty only at the end, or after an error.
  std::string_view peek();
  void consume(size_t bytes) { piece_.remove_prefix(bytes); }
  // Whether peek() showed all that is left.
  bool is_last_piece() const { return is_last_; }

  // From here on, more than the limit for one object is an error.
  void start_object() { object_start_ = offset(); }
  // Why the text ended early; empty if it did not.
  const std::string& error() const { return error_; }
  // Whether the error is only that gzip data ends early. All the text before that has been shown.
  bool is_cut() const { return is_cut_; }
  // The line of a byte of the present piece.
  int line_at(uint64_t offset) const;

 private:
  struct Closer {
    void operator()(gzFile_s* file) const;
    void operator()(void* converter) const;
  };

  ByteSource() = default;
  uint64_t offset() const { return read_ - piece_.size(); }
  std::string_view read_raw();
  std::string_view decode(std::string_view raw);
  std::string_view convert(std::string_view raw);

  std::unique_ptr<gzFile_s, Closer> file_;
  std::string_view text_;
  std::string raw_;
  std::unique_ptr<void, Closer> converter_;  // An iconv_t. Null if the file is in UTF-8.
  std::string unconverted_;  // The start of a character that the next piece completes.
  std::string converted_;

  std::string_view whole_piece_;
  std::string_view piece_;
  bool is_last_ = false;
  bool is_cut_ = false;
  uint64_t read_ = 0;
  uint64_t object_start_ = 0;
  int64_t lines_before_piece_ = 0;
  std::string error_;
};

}  // namespace platoon
