// Half an hour in which jobs and nodes come and go. No name, label or pod shape is used twice, so
// whatever is kept for one of them shows as growth.

#include <deque>

#include "bind_watch.h"
#include "harness/usage.h"
#include "scoreboard.h"
#include "stage.h"
#include "support/dice.h"

namespace platoon::test {
namespace {

class Churn {
 public:
  explicit Churn(Stage& stage) : stage_(stage) { stage_.add_nodes(0, kNodes); }

  // With this many jobs the cluster is full, and some of them wait.
  void step() {
    std::vector<std::string>& pods = jobs_.emplace_back();
    const std::string job = "job-" + std::to_string(++count_);
    const int members = dice_.pick({1, 1, 1, 2, 4});
    const int gpus = dice_.pick({1, 2, 4, 8});
    for (int i = 0; i < members; ++i) {
      stage_.add_pod({pods.emplace_back(job + '-' + std::to_string(i)), gpus, "",
                      members > 1 ? job : "", members, "", 100 + count_ % 7'000});
    }
    if (jobs_.size() > kJobs) {
      for (const std::string& pod : jobs_.front()) stage_.delete_pod(pod);
      jobs_.pop_front();
    }
    if (count_ % 5 != 0) return;
    stage_.add_nodes(kNodes + oldest_node_, 1);
    stage_.call("DELETE", "/api/v1/nodes/" + node_name(oldest_node_++));
  }

  int jobs() const { return count_; }

 private:
  static constexpr int kNodes = 200;
  static constexpr size_t kJobs = 300;

  Stage& stage_;
  Dice dice_{1};
  std::deque<std::vector<std::string>> jobs_;
  int count_ = 0;
  int oldest_node_ = 0;
};

void soak() {
  using Clock = BindWatch::Clock;
  const double seconds = sized(1800);
  Stage stage(Detail::kRealistic);
  Churn churn(stage);
  BindWatch watch(stage.plane().client());
  const auto platoon = stage.start_platoon();
  const Clock::time_point start = Clock::now();
  for (int sixth = 0; sixth < 6;
       sixth = static_cast<int>(6 * seconds_between(start, Clock::now()) / seconds)) {
    churn.step();
    std::this_thread::sleep_until(start + churn.jobs() * std::chrono::milliseconds(260));
    require(platoon->running(), "platoon runs on");
    if (sixth == 1 || sixth == 5)
      record(sixth == 1 ? "soak start:B" : "soak end:B", resident_memory(*platoon));
  }
  watch.await(churn.jobs());
  record("soak, jobs:", churn.jobs());
  record("soak, pods bound:", static_cast<double>(watch.binds()));
}

const bool kHasSoak = add_live_benchmark("soak", soak);

}  // namespace
}  // namespace platoon::test
