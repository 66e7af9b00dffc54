// Functions of lists and maps.

#include <algorithm>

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
      {"sets.contains", {kList, kList}, sets_contain},
      {"sets.intersects", {kList, kList}, sets_intersect},
      {"sets.equivalent", {kList, kList}, sets_equivalent},
  };
}

}  // namespace platoon::cel
