#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/event.h"
#include "scheduler/plan.h"

namespace platoon {

// An API server in memory: the objects, the writes that a scheduler makes to them, and one watch.
// It has no clock, controllers or engine, so a test can put any delay or fault around it.
class ApiServer {
 public:
  // Hears of each change once it is stored, and may make further changes.
  using Watch = std::function<void(Event)>;
  using PodLookup = std::function<const Pod*(const std::string& uid)>;
  using Objects = std::map<std::string, std::shared_ptr<const void>>;  // By key.

  // The answer to a write, as HTTP has it.
  enum Status { kOk = 200, kNotFound = 404, kConflict = 409, kInvalid = 422 };

  // A watcher that keeps the pods anyway may offer them as `cache`, which saves a copy of each.
  // The server then stores no pods or nodes, and does not list them.
  explicit ApiServer(Watch watch, PodLookup cache = {})
      : watch_(std::move(watch)), cache_(std::move(cache)) {}

  // Creates, replaces or deletes an object without any check.
  void apply(Event event);
  // Stores the claim under a new version.
  void put_claim(const std::string& key, DeviceClaim claim);

  Status bind(const Bind& bind, Time now);
  // A bound pod terminates, and stays until it is deleted. One that is not bound, or has no grace
  // period, goes at once.
  Status evict(const std::string& uid, Duration grace_period, Time now);
  Status write(const ClaimWrite& write);
  Status write(const StartNote& note);
  Status write(const NoticeWrite& notice);
  // As the job in the pod would.
  Status report_checkpoint(const std::string& uid, Time time);

  // Null if there is none. Valid until the next change.
  const Pod* find_pod(const std::string& uid) const;
  template <class T>
  const T* find(const std::string& key) const {
    const Objects& objects = objects_of(T::kKind);
    const auto found = objects.find(key);
    return found == objects.end() ? nullptr : static_cast<const T*>(found->second.get());
  }

  const std::map<std::string, Node>& nodes() const { return nodes_; }
  const std::map<std::string, Pod>& pods() const { return pods_; }  // By uid.
  const Objects& objects_of(std::string_view kind) const;
  // All that a new watcher must be told.
  std::vector<Event> list() const;

 private:
  Status edit_pod(const std::string& uid, const std::function<void(Pod&)>& edit);

  Watch watch_;
  PodLookup cache_;
  std::map<std::string, Node> nodes_;
  std::map<std::string, Pod> pods_;
  std::map<std::string_view, Objects> objects_;  // By kind.
  int64_t version_ = 0;
};

}  // namespace platoon
