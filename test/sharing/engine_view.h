#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "scheduler/event.h"
#include "sharing/scene.h"
#include "sharing/spy.h"

namespace platoon::test {

// The cluster as one engine knows it at one moment.
struct View {
  Scene scene;
  std::map<std::string, int> pods;  // By uid.
  std::map<int, int> reserved;      // The node of each pod that has reserved one.
  // Pods like those that run, in the room that is held in case those are lost.
  std::vector<Scene::Pod> standbys;
  bool is_exact = true;  // Nothing takes room or counts that the scene lacks.
  // A job keeps the room that it reserved for a member that has since been deleted.
  bool misses_a_reservation = false;
};

// Follows the events that an engine is given.
class EngineView {
 public:
  // The script has every queue, node, job and pod that there ever is, and the time. It must
  // outlive this.
  explicit EngineView(const Scene& script) : script_(script) {}

  void observe(const Event& event);
  // The engine has sent the pod's bind.
  void note_start(const std::string& uid, int node) { sent_to_[uid] = node; }
  // The pod spends its budget until a new status of that arrives.
  void note_eviction(const std::string& uid) { uncounted_.insert(uid); }
  // Any earlier eviction of the pod has failed or was withdrawn.
  void note_reprieve(const std::string& uid) { uncounted_.erase(uid); }

  bool has_devices(const std::string& uid) const {
    return claims_.contains(uid) && !claims_.at(uid).empty();
  }
  // The job of a pod that the engine knows.
  std::optional<int> job_of(const std::string& uid) const;
  View with(const std::vector<Spy::Occupant>& occupants) const;

 private:
  struct KnownPod {
    Scene::Pod pod;
    bool is_terminating = false;
    std::optional<Time> leaves_by;
  };

  void observe(const Pod& pod);
  void observe(const ObjectChange& change);
  void close_nodes(Scene& scene) const;
  void seat(const Spy::Occupant& occupant, View& view) const;
  bool agrees_with_claims(const View& view) const;

  const Scene& script_;
  std::map<std::string, KnownPod> pods_;  // By uid.
  std::map<std::string, Node> nodes_;
  std::set<std::string> slices_;
  std::map<std::string, std::string> claims_;  // By its pod's uid, the node of each claim, if any.
  std::map<int, int> allowed_;                 // By budget.
  std::map<std::string, int> sent_to_;
  std::set<std::string> uncounted_;
};

}  // namespace platoon::test
