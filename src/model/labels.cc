#include "model/labels.h"

#include <algorithm>
#include <cstring>
#include <tuple>

namespace platoon {
namespace {

// A map that differs from another in one value costs about so much more. Most maps are smaller.
constexpr size_t kMostLeafBytes = 512;

bool has_lower_key(const Labels::Entry& a, const Labels::Entry& b) { return a.first < b.first; }

// Keys share prefixes, so this goes by the length and the last bytes.
uint64_t bit_of(std::string_view key) {
  uint64_t tail = key.empty() ? 0 : static_cast<unsigned char>(key.back());
  if (key.size() >= sizeof tail) std::memcpy(&tail, &key[key.size() - sizeof tail], sizeof tail);
  return uint64_t{1} << ((tail + key.size()) * 0x9e3779b97f4a7c15 >> 58);
}

const void* address_of(const auto& part) { return part ? &*part : nullptr; }

}  // namespace

// Maps with the same keys are split at the same places, so their equal parts are shared.
Shared<Labels::Part> Labels::Part::of(std::span<const Entry> sorted) {
  const size_t head = 2 * sorted.size() * sizeof(uint32_t);
  size_t bytes = head;
  for (size_t i = 0; i < sorted.size() && bytes <= kMostLeafBytes; ++i)
    bytes += sorted[i].first.size() + sorted[i].second.size();
  if (sorted.size() > 1 && bytes > kMostLeafBytes)
    return of(of(sorted.first(sorted.size() / 2)), of(sorted.subspan(sorted.size() / 2)));

  Part leaf{.text = std::string(bytes, '\0'), .size = static_cast<uint32_t>(sorted.size())};
  char* ends = leaf.text.data();
  auto end = static_cast<uint32_t>(head);
  for (const auto& [key, value] : sorted) {
    const std::hash<std::string_view> hash_of;
    leaf.key_bits |= bit_of(key);
    leaf.hash += static_cast<uint32_t>(hash_of(key) * (hash_of(value) | 1) >> 32);
    for (const std::string_view text : {key, value}) {
      end += static_cast<uint32_t>(text.copy(leaf.text.data() + end, text.size()));
      std::memcpy(ends, &end, sizeof end);
      ends += sizeof end;
    }
  }
  return leaf;
}

Shared<Labels::Part> Labels::Part::of(Shared<Part> low, Shared<Part> high) {
  Part both{.text = std::string(high->key(0)),
            .key_bits = low->key_bits | high->key_bits,
            .size = low->size + high->size,
            .hash = low->hash + high->hash};
  both.low = std::move(low);
  both.high = std::move(high);
  return both;
}

// Only the path to the entry is made anew, unless that would leave the halves too uneven.
Shared<Labels::Part> Labels::Part::with(const Entry& entry) const {
  if (low && std::min(low->size, high->size) >= size / 4)
    return entry.first < text ? of(low->with(entry), high) : of(low, high->with(entry));
  std::vector<Entry> all;
  all.reserve(size + 1);
  append_to(all);
  const auto place = std::lower_bound(all.begin(), all.end(), entry, has_lower_key);
  if (place != all.end() && place->first == entry.first) {
    *place = entry;
  } else {
    all.insert(place, entry);
  }
  return of(all);
}

std::string_view Labels::Part::piece(size_t index) const {
  const auto end_of = [&](size_t which) {
    uint32_t end = 0;
    std::memcpy(&end, text.data() + which * sizeof end, sizeof end);
    return size_t{end};
  };
  const size_t begin = index == 0 ? 2 * sizeof(uint32_t) * size : end_of(index - 1);
  return {text.data() + begin, end_of(index) - begin};
}

std::string_view Labels::Part::key(size_t index) const {
  if (!low) return piece(2 * index);
  return index < low->size ? low->key(index) : high->key(index - low->size);
}

void Labels::Part::append_to(std::vector<Entry>& entries) const {
  if (low) {
    low->append_to(entries);
    high->append_to(entries);
    return;
  }
  for (size_t i = 0; i < size; ++i) entries.emplace_back(piece(2 * i), piece(2 * i + 1));
}

// Only the table of shared parts has this order, so addresses may decide it.
bool Labels::Part::operator<(const Part& other) const {
  if (hash != other.hash) return hash < other.hash;
  if (low != other.low) return std::less()(address_of(low), address_of(other.low));
  if (high != other.high) return std::less()(address_of(high), address_of(other.high));
  // Comparing a long text with itself is how a part is found to be freed.
  return this != &other && std::tie(size, text) < std::tie(other.size, other.text);
}

Labels::Labels(std::vector<Entry> entries) {
  if (entries.empty()) return;
  if (!std::is_sorted(entries.begin(), entries.end(), has_lower_key))
    std::stable_sort(entries.begin(), entries.end(), has_lower_key);
  const auto same_key = [](const Entry& a, const Entry& b) { return a.first == b.first; };
  entries.erase(entries.begin(), std::unique(entries.rbegin(), entries.rend(), same_key).base());
  root_ = Part::of(entries);
}

std::optional<std::string_view> Labels::find(std::string_view key) const {
  if (empty() || (root_->key_bits & bit_of(key)) == 0) return std::nullopt;
  const Part* part = &*root_;
  while (part->low) part = key < part->text ? &*part->low : &*part->high;
  size_t low = 0;
  size_t high = part->size;
  while (low < high) {
    const size_t middle = (low + high) / 2;
    const int order = part->piece(2 * middle).compare(key);
    if (order == 0) return part->piece(2 * middle + 1);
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
  if (root_) root_->append_to(all);
  return all;
}

std::string_view Labels::key(size_t index) const { return root_->key(index); }

bool Labels::contains_all(const Labels& other) const {
  const auto holds = [&](const auto& again, const Part& part) -> bool {
    if (part.low) return again(again, *part.low) && again(again, *part.high);
    for (size_t i = 0; i < part.size; ++i) {
      if (find(part.piece(2 * i)) != part.piece(2 * i + 1)) return false;
    }
    return true;
  };
  return other.empty() || root_ == other.root_ || holds(holds, *other.root_);
}

Labels Labels::with(std::string_view key, std::string_view value) const {
  if (empty()) return {{key, value}};
  Labels result;
  result.root_ = root_->with({key, value});
  return result;
}

// Equal maps may be split differently, if one was made by with().
bool Labels::operator==(const Labels& other) const {
  return root_ == other.root_ || (size() == other.size() && root_->hash == other.root_->hash &&
                                  entries() == other.entries());
}

std::strong_ordering Labels::operator<=>(const Labels& other) const {
  if (root_ == other.root_ || empty() || other.empty()) return size() <=> other.size();
  if (root_->low || other.root_->low) return entries() <=> other.entries();
  for (size_t i = 0; i < 2 * std::min(size(), other.size()); ++i) {
    if (const auto order = root_->piece(i) <=> other.root_->piece(i); std::is_neq(order))
      return order;
  }
  return size() <=> other.size();
}

}  // namespace platoon
