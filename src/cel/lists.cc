// Functions of lists and maps.

#include <algorithm>
#include <array>

#include "cel/functions.h"

namespace platoon::cel {
namespace {

bool holds(const List& list, const Value& wanted) {
  return std::any_of(list.begin(), list.end(),
                     [&](const Value& item) { return equal(item, wanted); });
}

Outcome list_size(Call call) { return count_value(call[0].list().size()); }

Outcome map_size(Call call) { return count_value(call[0].map().entries.size()); }

Outcome concatenate(Call call) {
  List items = call[0].list();
  items.insert(items.end(), call[1].list().begin(), call[1].list().end());
  return Value::of_list(std::move(items));
}

template <bool FromEnd>
Outcome index_in_list(Call call) {
  const List& list = call[0].list();
  for (size_t step = 0; step < list.size(); ++step) {
    const size_t index = FromEnd ? list.size() - 1 - step : step;
    if (equal(list[index], call[1])) return count_value(index);
  }
  return Value(int64_t{-1});
}

// It lets one selector serve an attribute that is a list on some devices and not on others.
Outcome includes(Call call) {
  return Value(call[0].is(Type::kList) ? holds(call[0].list(), call[1]) : equal(call[0], call[1]));
}

bool sorts_before(const Value& a, const Value& b) { return std::is_lt(*compare(a, b)); }

// Runs `Run` if the items have one type, and a strict order.
template <Outcome (*Run)(const List&)>
Outcome on_ordered(Call call) {
  const List& list = call[0].list();
  for (const Value& item : list) {
    const auto order = compare(item, list[0]);
    if (item.type() != list[0].type() || !order || *order == std::partial_ordering::unordered)
      return fail("the items of the list have no order");
  }
  return Run(list);
}

template <bool IsMost>
Outcome extreme(const List& list) {
  if (list.empty()) return fail("the list is empty");
  return IsMost ? *std::ranges::max_element(list, sorts_before)
                : *std::ranges::min_element(list, sorts_before);
}

Outcome is_in_order(const List& list) { return Value(std::ranges::is_sorted(list, sorts_before)); }

Outcome sorted(const List& list) {
  List items = list;
  std::ranges::stable_sort(items, sorts_before);
  return Value::of_list(std::move(items));
}

Outcome sum(Call call) {
  static const std::vector<const Overload*> kPlus = overloads_of("+");
  const List& list = call[0].list();
  if (!std::ranges::all_of(list, &Value::is_number)) return no_overload(".sum", call);
  Outcome total = list.empty() ? Value(int64_t{0}) : list[0];
  for (size_t i = 1; i < list.size() && total; ++i)
    total = call_overload(kPlus, {std::array{*total, list[i]}, call.budget});
  return total;
}

Outcome distinct(Call call) {
  List items;
  for (const Value& item : call[0].list()) {
    if (call.budget.spend_on_weight(call[0].weight()) && !holds(items, item)) items.push_back(item);
  }
  return Value::of_list(std::move(items));
}

Outcome reversed(Call call) {
  return Value::of_list({call[0].list().rbegin(), call[0].list().rend()});
}

Outcome slice(Call call) {
  const List& list = call[0].list();
  if (call.integer(1) < 0 || call.integer(1) > call.integer(2) ||
      call.integer(2) > std::ssize(list))
    return fail("the slice is not within the list");
  return Value::of_list({list.begin() + call.integer(1), list.begin() + call.integer(2)});
}

// How many items of `wanted` are in `list`.
size_t count_held(const Value& list, const Value& wanted, Budget& budget) {
  return std::count_if(wanted.list().begin(), wanted.list().end(), [&](const Value& item) {
    return budget.spend_on_weight(list.weight()) && holds(list.list(), item);
  });
}

bool covers(const Value& list, const Value& wanted, Budget& budget) {
  return count_held(list, wanted, budget) == wanted.list().size();
}

Outcome sets_contain(Call call) { return Value(covers(call[0], call[1], call.budget)); }

Outcome sets_intersect(Call call) { return Value(count_held(call[0], call[1], call.budget) > 0); }

Outcome sets_equivalent(Call call) {
  return Value(covers(call[0], call[1], call.budget) && covers(call[1], call[0], call.budget));
}

}  // namespace

std::vector<Overload> list_functions() {
  using enum Type;
  return {
      {"size", {kList}, list_size},
      {".size", {kList}, list_size},
      {"size", {kMap}, map_size},
      {".size", {kMap}, map_size},
      {"+", {kList, kList}, concatenate},
      {"in", {kAny, kList}, [](Call c) -> Outcome { return Value(holds(c[1].list(), c[0])); }},
      {"in",
       {kAny, kMap},
       [](Call c) -> Outcome { return Value(c[1].map().find(c[0]) != nullptr); }},
      {".indexOf", {kList, kAny}, index_in_list<false>},
      {".lastIndexOf", {kList, kAny}, index_in_list<true>},
      {".includes", {kAny, kAny}, includes},
      {".min", {kList}, on_ordered<extreme<false>>},
      {".max", {kList}, on_ordered<extreme<true>>},
      {".isSorted", {kList}, on_ordered<is_in_order>},
      {".sort", {kList}, on_ordered<sorted>},
      {".sum", {kList}, sum},
      {".distinct", {kList}, distinct},
      {".reverse", {kList}, reversed},
      {".slice", {kList, kInt, kInt}, slice},
      {"sets.contains", {kList, kList}, sets_contain},
      {"sets.intersects", {kList, kList}, sets_intersect},
      {"sets.equivalent", {kList, kList}, sets_equivalent},
  };
}

}  // namespace platoon::cel
