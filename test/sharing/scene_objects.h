#pragma once

// A scene's parts as the objects that an engine is told of.

#include "model/object.h"
#include "model/pod.h"
#include "scheduler/profile.h"
#include "sharing/scene.h"

namespace platoon::test {

inline Time time_at(int64_t seconds) { return Time(std::chrono::seconds(seconds)); }
inline int64_t seconds_at(Time time) { return time.time_since_epoch() / std::chrono::seconds(1); }

// Without its resource slice.
Node node_object(const Scene::Node& node);
// Without its resource claim. Its uid is its name.
Pod pod_object(const Scene& scene, int index);
ObjectChange budget_object(const Scene& scene, int index);
// With the scene's queues and minimum run time.
SchedulerOptions options_for(const Scene& scene, int reserve_after_seconds);

}  // namespace platoon::test
