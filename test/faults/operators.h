#pragma once

// Controllers that change a running gang. Their pods are made by the LaggingCluster.

#include <string>

#include "faults/lagging_cluster.h"

namespace platoon::test {

class Operator {
 public:
  enum Kind {
    kJob,         // Its pods succeed and are collected, and it runs again under the same label.
    kPodGroup,    // It is scaled, with its minMember.
    kDeployment,  // It rolls to a revision of another size and minimum.
    kInferred,    // A PyTorchJob without marks, which is scaled.
  };

  Operator(std::string name, Kind kind, int size, int gpus, LaggingCluster& cluster, Time now);

  Kind kind() const { return kind_; }
  int gpus() const { return gpus_; }
  int minimum() const { return size_; }
  int succeeded() const { return static_cast<int>(done_.size()); }
  // Those that are active and not terminating.
  std::vector<const Pod*> members(bool bound) const;
  // Whether a waiting member is of another revision than a bound one.
  bool is_updating() const;

  // Starts what its kind does.
  void change(Dice& dice, Time now);
  // Goes on with that.
  void tick(Dice& dice, Time now);

 private:
  std::string controller_name() const;
  Pod member(int index) const;
  void publish(Time now);
  void roll(Time now);

  std::string name_;
  Kind kind_;
  int size_;
  int gpus_;
  LaggingCluster& cluster_;
  int revision_ = 0;
  Time created_;
  std::set<std::string> done_;
};

}  // namespace platoon::test
