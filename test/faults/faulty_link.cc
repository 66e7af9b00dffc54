#include "faults/faulty_link.h"

#include <utility>

namespace platoon::test {

void FaultyLink::deliver_events(bool has_faults) {
  for (size_t log = 0; log < read_.size(); ++log) {
    while (read_[log] < cluster_.logs[log].size() && !(has_faults && dice_.chance(15))) {
      daemon_.observe(cluster_.logs[log][read_[log]]);
      if (!has_faults || !dice_.chance(5)) ++read_[log];
    }
  }
}

void FaultyLink::land_writes(bool has_faults, Time now) {
  for (Flight& flight : std::exchange(flights_, {})) {
    const Fate fate = has_faults && dice_.chance(40)
                          ? dice_.pick({kIsLate, kIsLate, kIsRefused, kIsLost, kLosesItsAnswer,
                                        kLandsAfterItsTimeout})
                          : kLands;
    // To a read, a 403 says that the right is missing, which is no passing fault.
    const int refusal = std::holds_alternative<OwnerCheck>(flight.write) ? 429 : 403;
    int status = fate == kIsRefused ? refusal : 0;
    if (fate == kLands || fate == kLosesItsAnswer) status = cluster_.carry_out(flight.write, now);
    if (daemon_.on_try) daemon_.on_try(flight, fate, status);
    if (flight.is_awaited && fate != kIsLate)
      daemon_.finish({flight.write, fate == kLosesItsAnswer ? 500 : status, "trouble"});
    if (fate == kIsLate || fate == kLandsAfterItsTimeout)
      flights_.push_back({std::move(flight.write), flight.is_awaited && fate == kIsLate});
  }
}

void FaultyLink::cut(Time now) {
  for (const Flight& flight : std::exchange(flights_, {})) {
    if (dice_.chance(50)) cluster_.carry_out(flight.write, now);
  }
}

void FaultyLink::list() {
  for (Observation& seen : cluster_.list()) daemon_.observe(std::move(seen));
  for (size_t log = 0; log < read_.size(); ++log) read_[log] = cluster_.logs[log].size();
}

}  // namespace platoon::test
