#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace platoon {

inline constexpr std::string_view kHostname = "kubernetes.io/hostname";

// Labels or annotations: an immutable map of text, sorted by key and packed into one buffer,
// because a large cluster has a million of them.
class Labels {
 public:
  using Entry = std::pair<std::string_view, std::string_view>;

  Labels() = default;
  // Copies the text. Of two entries with one key, the later wins.
  explicit Labels(std::vector<Entry> entries);
  Labels(std::initializer_list<Entry> entries) : Labels(std::vector<Entry>(entries)) {}

  // Views stay valid until this object is changed, moved or destroyed.
  std::optional<std::string_view> find(std::string_view key) const;
  std::vector<Entry> entries() const;
  std::string_view key(size_t index) const { return piece(2 * index); }

  bool contains(std::string_view key) const { return find(key).has_value(); }
  bool contains_all(const Labels& other) const;
  bool empty() const { return ends_.empty(); }
  size_t size() const { return ends_.size() / 2; }

  // A copy with one entry added or replaced.
  Labels with(std::string_view key, std::string_view value) const;

  auto operator<=>(const Labels&) const = default;

 private:
  std::string_view piece(size_t index) const;

  std::string text_;
  std::vector<uint32_t> ends_;  // The offset at which each key and each value ends in `text_`.
};

}  // namespace platoon
