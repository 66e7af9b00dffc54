#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "faults/held_room_laws.h"
#include "faults/verdicts.h"
#include "live/coordinator.h"

namespace platoon::test {

// Follows the reservations of one engine, and holds them to their laws.
class ReservationWatch {
 public:
  // Call it after each cycle, and the witness. Returns the law that is broken, or nothing.
  std::string judge(const Witness& witness, const std::vector<Ruling>& rulings,
                    const Coordinator& coordinator, Verdicts& verdicts);
  // The same for what the engine has left undone, once nothing has happened for over half an hour.
  std::string judge_rest(const Witness& witness, Verdicts& verdicts) const;

 private:
  using Held = std::map<int, HeldGpus>;  // By job.

  std::string judge_loans(const Witness& witness, const Ruling& start, const Held& held,
                          Verdicts& verdicts);
  std::string judge_change(const View& view, const Held& held, const Stats& stats, bool has_evicted,
                           bool has_spared, Verdicts& verdicts);
  bool could_evict_guests(const View& view, Scene scene, int holder) const;

  Held held_;
  std::set<int> holders_;                        // Of now and before.
  std::map<int, std::set<std::string>> guests_;  // By holder, the uids of pods in its room.
  int64_t now_ = 0;
  int idle_gpus_ = 0;
  double idle_gpu_seconds_ = 0;
  bool is_count_exact_ = true;
};

}  // namespace platoon::test
