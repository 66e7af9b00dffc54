#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/time.h"
#include "replay/traces/csv_table.h"

namespace platoon {

// Reads the cells of a table as values, row by row. The first bad cell ends the reading: it gives a
// zero, next() turns false, and status() says why.
//
// "1,234" and "01/02/2024" are read as the other cells of their column prove, and never guessed.
class RowReader {
 public:
  explicit RowReader(const CsvTable& table) : table_(table) {}

  bool next() { return ++row_ < table_.rows() && !error_; }
  [[nodiscard]] Result<void> status() const;
  void refuse(CsvColumn column, std::string_view why);

  int line() const { return table_.line_of(row_); }
  std::string_view text(CsvColumn column) const { return table_.cell(row_, column); }
  bool has(CsvColumn column) const { return !text(column).empty(); }

  int64_t whole(CsvColumn column, int64_t least, int64_t most);
  // A number or a Kubernetes quantity, in the scheduler's unit for `resource`.
  int64_t amount(CsvColumn column, std::string_view resource);
  // Seconds, "1h30m" or "1:30:00".
  Duration duration(CsvColumn column);
  bool is_date(CsvColumn column) const;
  Time date(CsvColumn column);

 private:
  // The readings that a column has cells for which allow no other.
  struct Proof {
    bool first = false;
    bool second = false;
  };

  // Nothing if the cell is no number.
  std::optional<double> number(CsvColumn column);
  template <class Parse>
  Proof proof_for(CsvColumn column, Parse parse);

  const CsvTable& table_;
  size_t row_ = -1;
  std::optional<Error> error_;
  std::map<int, Proof> proofs_;
};

}  // namespace platoon
