#pragma once

#include <string>
#include <vector>

#include "sharing/scene.h"

namespace platoon::test {

// By queue. A queue's amounts include those of the queues below it.
using Usage = std::vector<Amounts>;

// Adds a pod on a node, or with a sign of -1 takes it away.
void charge(Usage& usage, const Scene& scene, int pod, int node, int sign = 1);

// What each queue of a scene uses and is owed. The scene must outlive it.
class Shares {
 public:
  explicit Shares(const Scene& scene);

  const Usage& usage() const { return usage_; }
  const Amounts& guarantee(int queue) const { return guarantees_[queue]; }

  // The measures here are kGpus and kCpus.
  double fair_share(int queue, Measure measure) const { return fair_shares_[queue][measure]; }
  int64_t borrowed(int queue, const Amounts& use, Measure measure) const;
  bool is_within_fair_share(int queue, const Amounts& use, Measure measure) const;
  bool has_its_fair_share(int queue, const Amounts& use, Measure measure) const;
  // Whether the fair shares add up to all the capacity.
  bool is_contested(Measure measure) const;
  // How far it is above its fair share, in millionths of the capacity.
  int64_t surplus(int queue) const;

  // The waiting pods with GPUs of a queue that, taken in order, fit its guarantee or its fair
  // share.
  std::vector<int> entitled_pods(int queue) const;
  // Whether protected jobs would hold no more than law 6 allows, if these pods of one job started.
  bool leaves_guarantees_whole(const std::vector<int>& pods, const std::vector<int>& nodes) const;

  std::string describe() const;

 private:
  void add_up_guarantees();
  void add_up_demand();
  void divide(int parent, Measure measure);
  int64_t spoken_for(const Usage& held, int queue, Measure measure) const;

  const Scene& scene_;
  Amounts capacity_{};
  Usage usage_;
  Usage guarantees_;
  Usage demand_;
  Usage unevictable_;
  std::vector<std::array<double, kMeasures>> fair_shares_;
};

}  // namespace platoon::test
