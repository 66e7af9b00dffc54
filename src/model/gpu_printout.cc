// Reads the vendors' topology printouts, even with the colour codes, line endings and spaces that
// a terminal, an editor or a paste leaves in them.

#include <algorithm>
#include <optional>
#include <span>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "model/gpu_links.h"
#include "model/integer.h"

namespace platoon {
namespace {

struct TextLine {
  int number;
  std::string text;
  std::vector<std::string> words;
};

// Drops colour codes, also those that have lost their escape character.
std::string without_colours(std::string_view line) {
  std::string text;
  for (size_t i = 0; i < line.size(); ++i) {
    const size_t end = line[i] == '[' ? line.find_first_not_of("0123456789;", i + 1) : line.size();
    if (end < line.size() && line[end] == 'm') {
      i = end;
    } else if (line[i] != '\x1b') {
      text += line[i];
    }
  }
  return text;
}

std::vector<TextLine> lines_of(std::string_view text) {
  if (text.starts_with("\ufeff")) text.remove_prefix(3);
  std::vector<TextLine> lines;
  const std::string unified =
      absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}});
  int number = 0;
  for (const auto raw : absl::StrSplit(unified, '\n')) {
    TextLine line{++number, without_colours({raw.data(), raw.size()})};
    line.words = absl::StrSplit(line.text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (!line.words.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

tl::unexpected<Error> fail_at(const TextLine& line, std::string_view cause) {
  return fail(fmt::format("line {}: {}", line.number, cause));
}

std::string gpu_name(size_t index) { return fmt::format("GPU{}", index); }

// Checks that the `count` lines after the header are the rows of its first columns.
Result<void> check_rows(std::span<const TextLine> table, size_t count, size_t columns) {
  const TextLine& header = table.front();
  if (count > kMaxGpus) return fail_at(header, fmt::format("more than {} GPUs", kMaxGpus));
  for (size_t i = 0; i < count; ++i) {
    const std::string& name = header.words[i];
    if (i + 1 >= table.size()) return fail_at(table.back(), "the row of " + name + " is missing");
    const TextLine& row = table[i + 1];
    if (row.words[0] != name) return fail_at(row, "expected the row of " + name);
    if (row.words.size() <= columns) return fail_at(row, "the row of " + name + " is cut short");
  }
  for (size_t a = 0; a < count; ++a) {
    for (size_t b = 0; b < a; ++b) {
      if (table[a + 1].words[b + 1] == table[b + 1].words[a + 1]) continue;
      return fail_at(table[a + 1], fmt::format("GPU{} to GPU{} differs from the way back", a, b));
    }
  }
  return {};
}

std::optional<Pcie> pcie_of(std::string_view cell) {
  if (cell == "SYS" || cell == "SOC") return Pcie::kSys;
  if (cell == "NODE") return Pcie::kNode;
  if (cell == "PHB") return Pcie::kPhb;
  if (cell == "PXB") return Pcie::kPxb;
  if (cell == "PIX") return Pcie::kPix;
  return std::nullopt;
}

// PCIe is a tree: if a third device is further from one GPU than from the other, so are the two
// from each other, and if it is equally far they are no further apart than that.
GpuLinks::Pair behind_nvlink(int lanes, const TextLine& a, const TextLine& b, size_t columns) {
  GpuLinks::Pair pair{.lanes = lanes};
  for (size_t column = 1; column <= columns; ++column) {
    const std::optional<Pcie> from_a = pcie_of(a.words[column]);
    const std::optional<Pcie> from_b = pcie_of(b.words[column]);
    if (!from_a || !from_b) continue;
    pair.least = std::max(pair.least, std::min(*from_a, *from_b));
    if (from_a != from_b) pair.most = std::min({pair.most, *from_a, *from_b});
  }
  return pair.least <= pair.most ? pair : GpuLinks::Pair{.lanes = lanes};
}

// GPUs share a NUMA node if the cells after the matrix agree, leaving out the GPU's own NUMA id.
std::string numa_of(const TextLine& header, const TextLine& row, size_t columns) {
  std::span<const std::string> cells = std::span(row.words).subspan(columns + 1);
  if (header.words.back() == "ID" && !cells.empty()) cells = cells.first(cells.size() - 1);
  std::string numa;
  for (const std::string& cell : cells) {
    if (cell != "N/A") numa += cell + ' ';
  }
  return numa;
}

Result<GpuLinks> read_nvidia(std::span<const TextLine> table) {
  const std::vector<std::string>& titles = table.front().words;
  size_t count = 0;
  while (count < titles.size() && titles[count] == gpu_name(count)) ++count;
  size_t columns = count;
  for (; columns < titles.size(); ++columns) {
    const std::string& title = titles[columns];
    if (title == "CPU" || title == "NUMA" || title == "GPU") break;
    if (title.starts_with("GPU")) return fail_at(table.front(), "expected " + gpu_name(count));
  }
  if (Result<void> rows = check_rows(table, count, columns); !rows) return fail(rows.error());

  GpuLinks links(GpuVendor::kNvidia, static_cast<int>(count));
  for (int a = 0; a < links.count(); ++a) {
    const TextLine& row = table[a + 1];
    if (row.words[a + 1] != "X") return fail_at(row, "expected X where the GPU meets itself");
    links.gpu(a).numa = numa_of(table.front(), row, columns);
    for (size_t nic = count; nic < columns; ++nic) {
      const Pcie path = pcie_of(row.words[nic + 1]).value_or(Pcie::kSys);
      links.gpu(a).nearest_nic = std::max(links.gpu(a).nearest_nic, path);
    }
    for (int b = 0; b < a; ++b) {
      const std::string_view cell = row.words[b + 1];
      const int64_t lanes = cell.starts_with("NV") ? parse_integer(cell.substr(2)).value_or(0) : 0;
      if (const std::optional<Pcie> path = pcie_of(cell)) {
        links.set_pair(a, b, {0, *path, *path});
      } else if (lanes > 0 && lanes < 1000) {
        links.set_pair(a, b, behind_nvlink(static_cast<int>(lanes), row, table[b + 1], columns));
      } else {
        return fail_at(row, fmt::format("\"{:.20}\" is not a kind of link", cell));
      }
    }
  }
  return links;
}

Result<GpuLinks> read_amd(std::span<const TextLine> table) {
  const size_t count = table.front().words.size();
  if (Result<void> rows = check_rows(table, count, count); !rows) return fail(rows.error());
  GpuLinks links(GpuVendor::kAmd, static_cast<int>(count));
  for (int a = 0; a < links.count(); ++a) {
    const TextLine& row = table[a + 1];
    for (int b = 0; b < a; ++b) {
      const std::string& cell = row.words[b + 1];
      if (cell != "XGMI" && cell != "PCIE") {
        return fail_at(row, fmt::format("\"{:.20}\" is not a kind of link", cell));
      }
      links.set_pair(a, b, {cell == "XGMI" ? 1 : 0, Pcie::kSys, Pcie::kSys});
    }
    // rocm-smi ends with lines such as "GPU[0] : (Topology) Numa Node: 0".
    for (const TextLine& line : table) {
      if (line.words[0] == fmt::format("GPU[{}]", a) &&
          line.text.find("Numa Node") != std::string::npos && line.words.back() != "-1") {
        links.gpu(a).numa = line.words.back();
      }
    }
  }
  return links;
}

}  // namespace

Result<GpuLinks> parse_gpu_links(std::string_view printout) {
  const std::vector<TextLine> lines = lines_of(printout);
  const auto amd_title = std::ranges::find_if(lines, [](const TextLine& line) {
    return line.text.find("Link Type between") != std::string::npos ||
           line.text.find("LINK TYPE TABLE") != std::string::npos;
  });
  if (amd_title != lines.end()) {
    if (amd_title + 1 == lines.end()) return fail_at(*amd_title, "the table is missing");
    return read_amd({amd_title + 1, lines.end()});
  }
  const auto header = std::ranges::find(lines, "GPU0", [](auto& line) { return line.words[0]; });
  if (header == lines.end()) return fail("no line starts with GPU0, so this is no table of links");
  return read_nvidia({header, lines.end()});
}

}  // namespace platoon
