#include "faults/faulty_link.h"

#include <utility>

namespace platoon::test {
namespace {

// As the real server says them.
const char* words_of(int status) {
  if (status == 404) return R"(pods "p" not found)";
  if (status == 409) return "the object has been modified";
  return status == 429 ? "it would violate the pod's disruption budget" : "";
}

}  // namespace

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
    int status = fate == kIsRefused ? dice_.pick({400, 401, 403, 404, 409, 422, 429}) : 0;
    if (fate == kLands || fate == kLosesItsAnswer) status = cluster_.carry_out(flight.write, now);
    if (daemon_.on_try) daemon_.on_try(flight, fate, status);
    if (flight.is_awaited && fate == kLands) {
      daemon_.finish({flight.write, status, words_of(status)});
    } else if (flight.is_awaited && fate == kIsRefused) {
      // No webhook sees a read.
      const bool is_meant = dice_.chance(50) && !std::holds_alternative<OwnerCheck>(flight.write);
      daemon_.finish(
          {flight.write, status, is_meant ? R"(webhook "w" denied the request)" : "trouble"});
    } else if (flight.is_awaited && fate != kIsLate) {
      daemon_.finish({flight.write, dice_.pick({0, 408, 500, 502, 503, 504}), "trouble"});
    }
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
