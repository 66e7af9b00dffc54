#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/shared.h"

namespace platoon {

inline constexpr std::string_view kHostname = "kubernetes.io/hostname";

// Labels or annotations: an immutable map of text, sorted by key. Equal maps are stored once, and
// so are the equal parts of large ones that differ in a few values, such as a member's index.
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
  std::string_view key(size_t index) const;

  bool contains(std::string_view key) const { return find(key).has_value(); }
  bool contains_all(const Labels& other) const;
  bool empty() const { return !root_; }
  size_t size() const { return root_ ? root_->size : 0; }

  // A copy with one entry added or replaced.
  Labels with(std::string_view key, std::string_view value) const;

  bool operator==(const Labels& other) const;
  // As the lists of their entries.
  std::strong_ordering operator<=>(const Labels& other) const;

  // How many different parts of maps exist.
  static size_t parts_stored() { return Shared<Part>::values_stored(); }

 private:
  // A run of entries: either a leaf with their text, or two shorter runs.
  struct Part {
    // A leaf has the offset at which each key and each value ends, and then all of them.
    // Otherwise this is the first key of `high`.
    std::string text;
    Shared<Part> low;
    Shared<Part> high;
    uint64_t key_bits = 0;  // A Bloom filter, since most lookups are for keys that are absent.
    uint32_t size = 0;
    uint32_t hash = 0;  // The sum over the entries, so it is the same however they are split.

    static Shared<Part> of(std::span<const Entry> sorted);
    static Shared<Part> of(Shared<Part> low, Shared<Part> high);
    Shared<Part> with(const Entry& entry) const;
    std::string_view piece(size_t index) const;
    std::string_view key(size_t index) const;
    void append_to(std::vector<Entry>& entries) const;
    bool operator<(const Part& other) const;
  };

  Shared<Part> root_;
};

}  // namespace platoon
