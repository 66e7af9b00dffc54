#include "scheduler/actions/action.h"

namespace platoon {

// Each is defined in the file of its name.
std::unique_ptr<Action> make_store_moves(const Context& context);
std::unique_ptr<Action> make_new_seats(const Context& context);
std::unique_ptr<Action> make_allocate(const Context& context);
std::unique_ptr<Action> make_backfill(const Context& context);
std::unique_ptr<Action> make_start_first(const Context& context);
std::unique_ptr<Action> make_preempt(const Context& context);
std::unique_ptr<Action> make_move(const Context& context);
std::unique_ptr<Action> make_reserve(const Context& context);
std::unique_ptr<Action> make_keep_seats(const Context& context);
std::unique_ptr<Action> make_evacuate(const Context& context);
std::unique_ptr<Action> make_spares(const Context& context);
std::unique_ptr<Action> make_repair(const Context& context);
std::unique_ptr<Action> make_warn_of_ends(const Context& context);
std::unique_ptr<Action> make_provision(const Context& context);

std::vector<std::unique_ptr<Action>> make_actions(const Context& context) {
  std::vector<std::unique_ptr<Action>> actions;
  for (const auto make :
       {make_store_moves, make_new_seats, make_allocate, make_backfill, make_start_first,
        make_preempt, make_move, make_reserve, make_keep_seats, make_evacuate, make_spares,
        make_repair, make_warn_of_ends, make_provision})
    actions.push_back(make(context));
  return actions;
}

}  // namespace platoon
