#include "model/labels.h"

#include <algorithm>

namespace platoon {

Labels::Labels(std::vector<Entry> entries) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.first < b.first; });
  size_t bytes = 0;
  for (const auto& [key, value] : entries) bytes += key.size() + value.size();
  text_.reserve(bytes);
  ends_.reserve(2 * entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + 1 < entries.size() && entries[i + 1].first == entries[i].first) continue;
    for (const std::string_view text : {entries[i].first, entries[i].second}) {
      text_ += text;
      ends_.push_back(static_cast<uint32_t>(text_.size()));
    }
  }
}

std::string_view Labels::piece(size_t index) const {
  const uint32_t begin = index == 0 ? 0 : ends_[index - 1];
  return {text_.data() + begin, ends_[index] - begin};
}

std::optional<std::string_view> Labels::find(std::string_view key) const {
  size_t low = 0;
  size_t high = size();
  while (low < high) {
    const size_t middle = (low + high) / 2;
    const int order = piece(2 * middle).compare(key);
    if (order == 0) return piece(2 * middle + 1);
    if (order < 0) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return std::nullopt;
}

std::vector<Labels::Entry> Labels::entries() const {
  std::vector<Entry> all;
  all.reserve(size());
  for (size_t i = 0; i < ends_.size(); i += 2) all.emplace_back(piece(i), piece(i + 1));
  return all;
}

bool Labels::contains_all(const Labels& other) const {
  for (size_t i = 0; i < other.ends_.size(); i += 2) {
    if (find(other.piece(i)) != other.piece(i + 1)) return false;
  }
  return true;
}

Labels Labels::with(std::string_view key, std::string_view value) const {
  std::vector<Entry> all = entries();
  all.emplace_back(key, value);
  return Labels(std::move(all));
}

}  // namespace platoon
