#pragma once

// A CSV file as a spreadsheet may have saved it. RowReader gives its cells a meaning.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace platoon {

struct CsvFormat {
  std::string_view name;                  // For messages: "an ITP trace".
  std::vector<std::string_view> columns;  // A header that has all of these is of this format.
};

struct CsvColumn {
  std::string_view name;
  int index = -1;  // Negative if the file does not have it.
};

class CsvTable {
 public:
  // The header is the first row that fits one of `formats`, under any of the usual separators.
  // Rows above it, blank rows and repeats of it are dropped. Errors name the file and the row.
  [[nodiscard]] static Result<CsvTable> read(const std::string& path,
                                             std::span<const CsvFormat> formats);

  const std::string& file() const { return file_; }
  size_t format() const { return format_; }  // An index into `formats`.
  char separator() const { return separator_; }
  const std::vector<std::string>& header() const { return header_; }
  // Case, spaces and punctuation play no part. `name` must outlive the result.
  CsvColumn column(std::string_view name) const;

  size_t rows() const { return lines_.size(); }
  int line_of(size_t row) const { return lines_[row]; }
  // Trimmed, and empty if there is no such column.
  std::string_view cell(size_t row, CsvColumn column) const;

 private:
  Result<void> add_row(const std::vector<std::string>& cells, int line);

  std::string file_;
  size_t format_ = 0;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::string text_;            // All cells, end to end.
  std::vector<uint32_t> ends_;  // Of each cell in `text_`, but for the empty ones that end a row.
  std::vector<uint32_t> first_cells_ = {0};  // By row, an index into `ends_`.
  std::vector<int> lines_;
};

}  // namespace platoon
