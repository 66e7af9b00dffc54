#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/api_server.h"
#include "snapshot/snapshot.h"

namespace platoon {

// Plays the operators that hold some of their pods back until others have their nodes.
class GateController {
 public:
  // Call it before the gate's pods, and those that it waits for, are observed.
  void add(PodGate gate);
  void observe(const Pod& pod);
  // Takes each gate whose needs are met off its pods.
  void open_gates(ApiServer& server);

 private:
  struct Labelled {
    std::set<std::string> gated;  // Both hold uids.
    std::set<std::string> bound;
  };

  std::vector<PodGate> closed_;
  std::map<std::string, Labelled> pods_;  // By the labels that gates name.
  std::set<std::string> labels_;
  bool has_news_ = false;
};

}  // namespace platoon
