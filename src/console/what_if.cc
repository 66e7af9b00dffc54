#include "console/what_if.h"

#include <fmt/format.h>

#include <set>

#include "model/text.h"

namespace platoon::console {
namespace {

void add_cluster(const Snapshot& snapshot, SnapshotFiles& files) {
  files.latest = snapshot.now;
  for (const Node& node : snapshot.nodes) files.nodes.put(node.name, node);
  for (const Pod& pod : snapshot.pods) {
    files.pods.put(pod.key(), pod);
    files.latest = std::max(files.latest, pod.created);
  }
  for (const ObjectChange& change : snapshot.objects)
    files.objects.put(fmt::format("{}/{}", change.kind, change.key), change);
}

// A pod that took the place of another would find that one's room free.
Result<void> check_names(const Snapshot& before, SnapshotFiles& files) {
  for (const Pod& pod : before.pods) {
    if (!std::holds_alternative<Pod>(*files.pods.find(pod.key())))
      return fail("the pod " + printable(pod.key()) + " exists already: choose another name");
  }
  return {};
}

void warn_of_other_schedulers(Trial& trial) {
  std::set<std::string> known;
  const SchedulerOptions options = trial.moment.options();
  for (const Profile& profile : options.profiles) known.insert(profile.scheduler_name);
  Snapshot& snapshot = trial.moment.snapshot;
  for (const Pod& pod : std::span(snapshot.pods).subspan(trial.first_pod)) {
    if (!known.insert(pod.scheduler_name).second) continue;
    snapshot.warnings.push_back(
        fmt::format("{} names the scheduler {}, so it needs schedulerName: {} to start like this",
                    printable(pod.key()), quote_text(pod.scheduler_name),
                    printable(options.profiles.front().scheduler_name)));
  }
}

}  // namespace

Result<Trial> submit_manifest(std::string_view manifest, const std::string& ns,
                              const Moment& moment, SnapshotFiles files) {
  if (ns.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    return fail(quote_text(ns) + " cannot be a namespace: use lower-case letters, digits and -");
  const Snapshot& before = moment.snapshot;
  add_cluster(before, files);
  files.most_new_pods = kMostNewPods;
  const size_t old_pods = files.pods.values.size();
  const Time newest = files.latest;
  Result<SnapshotFiles> read = read_snapshot_text(manifest, "manifest", std::move(files), ns);
  Result<Snapshot> after =
      read.and_then([&](SnapshotFiles& all) { return check_names(before, all); }).and_then([&] {
        return complete_snapshot(*read, before.now);
      });
  if (!after) return fail(after.error());
  if (after->pods.size() == old_pods) {
    after->warnings.insert(after->warnings.begin(),
                           "the manifest makes no new pod: it needs a Pod, or a workload such as a "
                           "Job whose name is not in use");
    return fail(fmt::format("{}", fmt::join(after->warnings, "\n")));
  }
  // A copy of an old object joins the line at its end too.
  for (Pod& pod : std::span(after->pods).subspan(old_pods))
    pod.created = std::max(pod.created, newest + Duration(1));
  after->gates.insert(after->gates.end(), before.gates.begin(), before.gates.end());
  Trial trial{{*std::move(after), moment.options}, old_pods};
  warn_of_other_schedulers(trial);
  return trial;
}

}  // namespace platoon::console
