#include "replay/traces/csv_table.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "codec/byte_source.h"
#include "model/text.h"

namespace platoon {
namespace {

constexpr int kMostTitleRows = 100;
constexpr size_t kMostCsvColumns = 16'384;  // As in a spreadsheet.
constexpr size_t kMostCsvRows = 5'000'000;
constexpr size_t kMostCsvBytes = size_t{1} << 30;  // It is held whole.

Result<std::string> whole_text_of(const std::string& path) {
  Result<ByteSource> source = ByteSource::open(path);
  if (!source) return fail(source.error());
  std::string text;
  for (std::string_view piece = source->peek(); !piece.empty(); piece = source->peek()) {
    if (text.size() + piece.size() > kMostCsvBytes)
      return fail(fmt::format("is over the limit of {} GiB for a CSV file", kMostCsvBytes >> 30));
    text += piece;
    source->consume(piece.size());
    source->start_object();
  }
  if (!source->error().empty()) return fail(source->error());
  if (text.starts_with("PK\x03\x04")) return fail("is a workbook or an archive: save it as CSV");
  return text;
}

std::string_view without_blanks(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\xC2\xA0", "\xEF\xBB\xBF", "\x1A"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string column_key(std::string_view name) {
  std::string key;
  for (const char c : name) {
    if (absl::ascii_isalnum(c) || c == '(') key += absl::ascii_tolower(c);
  }
  // Seconds are the unit anyway. Any other unit makes it another column.
  for (const std::string_view unit : {"(s", "(sec", "(seconds"}) {
    if (key.ends_with(unit)) key.resize(key.size() - unit.size());
  }
  return key;
}

class RowSplitter {
 public:
  RowSplitter(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  // False at the end of the text, or at a quote that is never closed.
  bool next(std::vector<std::string>& cells) {
    cells.clear();
    line_ = next_line_;
    if (rest_.empty()) return false;
    for (bool goes_on = true; goes_on;) {
      std::string cell;
      while (rest_.starts_with(' ')) rest_.remove_prefix(1);
      if (rest_.starts_with('"') && !read_quoted(cell)) return false;
      const char stops[] = {separator_, '\n', '\r'};
      const size_t end = std::min(rest_.find_first_of(std::string_view(stops, 3)), rest_.size());
      cell += rest_.substr(0, end);
      // One cell beyond the limit is enough to refuse the row.
      if (cells.size() <= kMostCsvColumns) cells.emplace_back(without_blanks(cell));
      rest_.remove_prefix(end);
      goes_on = rest_.starts_with(separator_);
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(rest_.size(), 1));
    }
    ++next_line_;
    return true;
  }
  int line() const { return line_; }
  bool is_done() const { return rest_.empty(); }

 private:
  bool read_quoted(std::string& cell) {
    for (;;) {
      const size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) return false;
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      if (!rest_.starts_with('"')) return true;
      cell += '"';
    }
  }

  std::string_view rest_;
  char separator_;
  int line_ = 0;  // As a spreadsheet numbers rows: a break within quotes does not count.
  int next_line_ = 1;
};

// The row that comes closest to being a header.
struct HeaderMatch {
  size_t format = 0;
  char separator = ',';
  int line = 0;
  size_t found = 0;
  std::vector<std::string_view> missing;
};

HeaderMatch find_header(std::string_view text, std::span<const CsvFormat> formats) {
  HeaderMatch best;
  std::vector<std::string> cells;
  for (const char separator : {',', ';', '\t', '|'}) {
    RowSplitter rows(text, separator);
    while (rows.next(cells) && rows.line() <= kMostTitleRows) {
      for (std::string& cell : cells) cell = column_key(cell);
      for (size_t format = 0; format < formats.size(); ++format) {
        HeaderMatch match{format, separator, rows.line()};
        for (const std::string_view name : formats[format].columns) {
          if (std::ranges::count(cells, column_key(name)) > 0) {
            ++match.found;
          } else {
            match.missing.push_back(name);
          }
        }
        if (match.missing.empty()) return match;
        if (match.found > best.found) best = std::move(match);
      }
    }
  }
  return best;
}

std::string why_no_header(const HeaderMatch& closest, std::span<const CsvFormat> formats) {
  if (closest.found >= 2) {
    return fmt::format("row {}: the header of {} also needs: {}", closest.line,
                       formats[closest.format].name, fmt::join(closest.missing, ", "));
  }
  std::string message = "found no header. Expected one of:";
  for (const CsvFormat& format : formats)
    message += fmt::format("\n  {} for {}", fmt::join(format.columns, ","), format.name);
  return message;
}

}  // namespace

Result<CsvTable> CsvTable::read(const std::string& path, std::span<const CsvFormat> formats) {
  CsvTable table;
  table.file_ = path == "-" ? "standard input" : printable(path);
  const auto refuse = [&](const std::string& why) { return fail(table.file_ + ": " + why); };
  const Result<std::string> text = whole_text_of(path);
  if (!text) return refuse(text.error().message);
  const HeaderMatch match = find_header(*text, formats);
  if (match.found == 0 || !match.missing.empty()) return refuse(why_no_header(match, formats));
  table.format_ = match.format;
  table.separator_ = match.separator;

  RowSplitter rows(*text, match.separator);
  while (rows.line() < match.line) rows.next(table.header_);
  if (table.header_.size() > kMostCsvColumns)
    return refuse(
        fmt::format("row {}: is over the limit of {} columns", match.line, kMostCsvColumns));
  std::multiset<std::string> keys;
  for (const std::string& name : table.header_) keys.insert(column_key(name));
  for (const std::string& name : table.header_) {
    if (!column_key(name).empty() && keys.count(column_key(name)) > 1)
      return refuse(fmt::format("row {}: {} is there twice", match.line, quote_text(name)));
  }
  for (std::vector<std::string> cells; rows.next(cells);) {
    if (const Result<void> added = table.add_row(cells, rows.line()); !added)
      return refuse(fmt::format("row {}: {}", rows.line(), added.error().message));
  }
  if (!rows.is_done()) return refuse(fmt::format("row {}: a quote is never closed", rows.line()));
  for (const std::string_view word : {"total", "totals", "grandtotal", "sum"}) {
    if (table.rows() == 0 || column_key(table.cell(table.rows() - 1, {"", 0})) != word) continue;
    return refuse(fmt::format("row {}: looks like a row of sums: delete it, or rename it",
                              table.lines_.back()));
  }
  return table;
}

Result<void> CsvTable::add_row(const std::vector<std::string>& cells, int line) {
  if (cells.size() > kMostCsvColumns)
    return fail(fmt::format("is over the limit of {} columns", kMostCsvColumns));
  size_t used = cells.size();
  while (used > 0 && cells[used - 1].empty()) --used;
  if (used == 0 || cells == header_) return {};
  if (used > header_.size()) {
    return fail(fmt::format("has {} cells, and the header {}. A cell that holds {} needs quotes",
                            used, header_.size(), quote_text({&separator_, 1})));
  }
  if (rows() == kMostCsvRows)
    return fail(fmt::format("is over the limit of {} rows", kMostCsvRows));
  for (size_t i = 0; i < used; ++i) {
    text_ += cells[i];
    ends_.push_back(static_cast<uint32_t>(text_.size()));
  }
  first_cells_.push_back(static_cast<uint32_t>(ends_.size()));
  lines_.push_back(line);
  return {};
}

CsvColumn CsvTable::column(std::string_view name) const {
  const auto found = std::ranges::find(header_, column_key(name), column_key);
  return {name, found == header_.end() ? -1 : static_cast<int>(found - header_.begin())};
}

std::string_view CsvTable::cell(size_t row, CsvColumn column) const {
  if (column.index < 0) return {};
  const size_t at = first_cells_[row] + column.index;
  if (at >= first_cells_[row + 1]) return {};
  const size_t start = at == 0 ? 0 : ends_[at - 1];
  return std::string_view(text_).substr(start, ends_[at] - start);
}

}  // namespace platoon
