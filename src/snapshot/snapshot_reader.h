#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "codec/document.h"
#include "codec/input_limits.h"
#include "model/object.h"
#include "snapshot/api_defaults.h"
#include "snapshot/omissions.h"
#include "snapshot/quota.h"
#include "snapshot/recording.h"
#include "snapshot/workloads.h"

namespace platoon {

// Objects by name, in the order in which they were first read. A later copy replaces an earlier.
template <class T>
class Named {
 public:
  // False if the name was there already.
  bool put(const std::string& name, T value) {
    const auto [place, added] = places_.try_emplace(name, values.size());
    if (added) {
      values.push_back(std::move(value));
    } else {
      values[place->second] = std::move(value);
    }
    return added;
  }

  T* find(const std::string& name) {
    const auto place = places_.find(name);
    return place == places_.end() ? nullptr : &values[place->second];
  }

  std::vector<T> values;

 private:
  std::map<std::string, size_t> places_;
};

// What the files hold. An object without a creation time has one before kNewObjects, by the order
// in which it was read, since the snapshot's own time is known only at the end.
struct SnapshotFiles {
  static constexpr Time kNewObjects = Time(std::chrono::seconds(-100'000'000'000));

  Named<Node> nodes;
  // Pods that the API server has yet to see stay messages, as do bound ones that name a class in
  // place of a priority.
  Named<std::variant<Pod, std::unique_ptr<api::Pod>>> pods;

  // The keys of the other bound pods that were written by hand and have no priority.
  std::vector<std::string> classless_pods;

  Named<ReadWorkload> workloads;
  Omissions omissions;
  AdmissionObjects admission;
  Quotas quotas;
  Named<ObjectChange> objects;
  // The keys of the claims that the API server has yet to see, and whether each names a class.
  std::map<std::string, bool> new_claims;
  // The disruption budgets that have no status yet, by key.
  std::map<std::string, api::PodDisruptionBudget> new_budgets;
  Time latest;
  int64_t most_new_pods = limits::kPods;  // That the workloads may make.
  // Of recordings.
  std::vector<TimedEvent> events;
  Time end;
  std::vector<std::string> warnings;
};

enum class Events { kSkip, kKeep };

Result<SnapshotFiles> read_snapshot_files(const std::vector<std::string>& paths,
                                          Events events = Events::kSkip);
// The lines of a recording that is held in memory.
Result<SnapshotFiles> read_snapshot_lines(const std::vector<std::string>& lines,
                                          const std::string& name);
// Adds the documents of `text` to `files`. `ns` is for the objects that name no namespace.
Result<SnapshotFiles> read_snapshot_text(std::string_view text, const std::string& name,
                                         SnapshotFiles files, const std::string& ns = "default");
// Plays the API server and the controllers. Leaves only the events, the quotas and what admission
// goes by in `files`.
Result<Snapshot> complete_snapshot(SnapshotFiles& files, std::optional<Time> now = std::nullopt);
// The same with the events.
Result<Recording> complete_recording(SnapshotFiles& files, std::optional<Time> now = std::nullopt);

}  // namespace platoon
