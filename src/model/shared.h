#pragma once

// Immutable values of which equal ones are stored once. The members of a job differ in little but
// their names, so a pod costs the same whatever the size of its template. Each handle is one
// pointer, any thread may make, copy or drop one, and a value is freed with its last handle.

#include <algorithm>
#include <atomic>
#include <compare>
#include <concepts>
#include <initializer_list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace platoon {

// Null, or a T. Two handles are equal exactly if their values are. It reads like a std::optional.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(std::nullopt_t /*nothing*/) {}
  Shared(T value) : entry_(acquire(std::move(value))) {}
  Shared(std::optional<T> value) : entry_(value ? acquire(*std::move(value)) : nullptr) {}
  Shared(const Shared& other) : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->second.fetch_add(1, std::memory_order_relaxed);
  }
  Shared(Shared&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Shared& operator=(Shared other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  // It lets a braced list stand for a T.
  template <std::same_as<T> Value = T>
  Shared& operator=(Value value) {
    *this = Shared(std::move(value));
    return *this;
  }
  ~Shared() {
    if (entry_ != nullptr) release(*entry_);
  }

  bool has_value() const { return entry_ != nullptr; }
  explicit operator bool() const { return has_value(); }
  const T& operator*() const { return entry_->first; }
  const T* operator->() const { return &entry_->first; }
  operator std::optional<T>() const { return has_value() ? std::optional(**this) : std::nullopt; }
  void reset() { *this = Shared(); }

  bool operator==(const Shared&) const = default;
  bool operator==(const std::optional<T>& other) const { return *this ? other == **this : !other; }
  std::strong_ordering operator<=>(const Shared& other) const {
    if (entry_ == other.entry_ || !*this || !other) return has_value() <=> other.has_value();
    return **this <=> *other;
  }

  // How many different values of this type exist.
  static size_t values_stored() {
    const std::lock_guard lock(pool().mutex);
    return pool().users.size();
  }

 private:
  using Entry = std::pair<const T, std::atomic<size_t>>;
  struct Pool {
    std::mutex mutex;
    std::map<T, std::atomic<size_t>> users;
  };

  // It is never destroyed, since a static handle may outlive any static pool.
  static Pool& pool() {
    static Pool& one = *new Pool;
    return one;
  }

  [[gnu::noinline]] static Entry* acquire(T&& value) {
    const std::lock_guard lock(pool().mutex);
    Entry& entry = *pool().users.try_emplace(std::move(value), 0).first;
    ++entry.second;
    return &entry;
  }

  // The count reaches 0 only under the lock, so acquire() never finds a value that is going.
  [[gnu::noinline]] static void release(Entry& entry) {
    for (size_t users = entry.second; users > 1;) {
      if (entry.second.compare_exchange_weak(users, users - 1)) return;
    }
    // The value may hold handles itself, so it is destroyed after the lock is given up.
    typename decltype(Pool::users)::node_type last;
    const std::lock_guard lock(pool().mutex);
    if (--entry.second == 0) last = pool().users.extract(entry.first);
  }

  Entry* entry_ = nullptr;
};

// Reads like a const std::vector. Each change makes a new list, so build a long one in a vector.
template <class T>
class SharedList {
 public:
  using value_type = T;
  using const_iterator = typename std::vector<T>::const_iterator;

  SharedList() = default;
  SharedList(std::vector<T> items) {
    if (!items.empty()) items_ = Shared<std::vector<T>>(std::move(items));
  }
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}

  const std::vector<T>& get() const { return items_ ? *items_ : kNone; }
  operator const std::vector<T>&() const { return get(); }
  const_iterator begin() const { return get().begin(); }
  const_iterator end() const { return get().end(); }
  bool empty() const { return !items_; }
  size_t size() const { return get().size(); }
  const T& operator[](size_t index) const { return get()[index]; }
  const T& at(size_t index) const { return get().at(index); }
  const T& front() const { return get().front(); }
  const T& back() const { return get().back(); }

  // `change` gets a vector of the items.
  template <class Change>
  void edit(Change change) {
    std::vector<T> items = get();
    change(items);
    *this = SharedList(std::move(items));
  }
  void push_back(T item) {
    edit([&](std::vector<T>& items) { items.push_back(std::move(item)); });
  }
  template <class Predicate>
  void erase_if(Predicate goes) {
    if (std::any_of(begin(), end(), goes))
      edit([&](std::vector<T>& items) { std::erase_if(items, goes); });
  }
  void clear() { items_.reset(); }

  auto operator<=>(const SharedList&) const = default;

 private:
  static inline const std::vector<T> kNone;

  Shared<std::vector<T>> items_;
};

// The same for any container, which `*` gives.
template <class Items>
class SharedItems {
 public:
  using value_type = typename Items::value_type;

  SharedItems() = default;
  SharedItems(Items items) {
    if (!items.empty()) items_ = Shared<Items>(std::move(items));
  }
  SharedItems(std::initializer_list<value_type> items) : SharedItems(Items(items)) {}

  const Items& operator*() const { return items_ ? *items_ : kNone; }
  const Items* operator->() const { return &**this; }
  auto begin() const { return (**this).begin(); }
  auto end() const { return (**this).end(); }
  size_t size() const { return (**this).size(); }
  bool empty() const { return !items_; }
  template <class Key>
  const auto& at(const Key& key) const {
    return (**this).at(key);
  }

  auto operator<=>(const SharedItems&) const = default;

 private:
  static inline const Items kNone;

  Shared<Items> items_;
};

// Reads like a const std::string. It is for fields that most objects leave empty.
class SharedText {
 public:
  SharedText() = default;
  SharedText(std::string text) {
    if (!text.empty()) text_ = Shared<std::string>(std::move(text));
  }
  SharedText(const char* text) : SharedText(std::string(text)) {}

  const std::string& get() const { return text_ ? *text_ : kNone; }
  operator const std::string&() const { return get(); }
  operator std::string_view() const { return get(); }
  bool empty() const { return !text_; }
  bool starts_with(std::string_view start) const { return get().starts_with(start); }
  bool ends_with(std::string_view end) const { return get().ends_with(end); }
  void clear() { text_.reset(); }

  auto operator<=>(const SharedText&) const = default;
  bool operator==(const SharedText&) const = default;
  bool operator==(const std::string& text) const { return get() == text; }
  bool operator==(const char* text) const { return get() == text; }
  friend std::string operator+(std::string text, const SharedText& more) {
    text += more.get();
    return text;
  }

 private:
  static inline const std::string kNone;

  Shared<std::string> text_;
};

}  // namespace platoon
