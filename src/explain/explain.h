#pragma once

// Why a job waits, what would start it, and when it starts. Every answer is a run of the engine.

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sim/simulation.h"

namespace platoon {

// Each run needs plugins of its own.
using OptionsFactory = std::function<SchedulerOptions()>;

struct Suggestion {
  std::vector<std::string> kinds;  // Of its steps, such as "AddNodes".
  std::string text;
};

struct Explanation {
  enum class State { kWaiting, kStarts, kRunning, kFinished };

  std::string name;  // Of the gang or the lone pod.
  State state = State::kWaiting;
  std::vector<std::string> nodes;       // Where it runs, or would.
  std::vector<std::string> preempts;    // Pods.
  std::vector<std::string> moves;       // Likewise.
  Duration notice{};                    // That those get first.
  std::vector<std::string> other_jobs;  // Of the same workload, which wait too.

  // The rest is for one that waits.
  std::string reason;
  std::string message;
  std::string queue;
  int place = 0;  // From 1, or 0 if it is not known.
  int line_length = 0;
  bool is_in_line = true;  // If not, it lacks more than room, and `place` is what it would have.
  std::vector<std::string> ahead;
  int members = 0;  // That it needs.
  std::optional<int> fit;
  std::vector<Suggestion> suggestions;  // Each starts it by itself.
  Time now;
  std::optional<Time> starts_by;
  std::vector<std::string> assumptions;  // Of that time.
  bool is_as_told = false;               // It is what the scheduler has written on the pods.
};

std::string_view to_string(Explanation::State state);

struct SurveyOptions {
  bool forecasts = true;  // If not, only jobs that start at once have a start time.
  std::stop_token stop;   // Ends the forecast and the search for remedies early.
};

// `target` is "namespace/name" of a gang, a pod or a workload. It is bad input if there is none.
[[nodiscard]] Result<Explanation> explain(const std::string& target, const Snapshot& snapshot,
                                          const OptionsFactory& options,
                                          const SurveyOptions& how = {});

// The pods of what `target` names.
std::vector<const Pod*> pods_named(const std::string& target, const Snapshot& snapshot);

// The same, and an error if there is none.
[[nodiscard]] Result<std::vector<const Pod*>> find_target(const std::string& target,
                                                          const Snapshot& snapshot);

std::string to_json(const Explanation& explanation);
std::string to_text(const Explanation& explanation);

}  // namespace platoon
