// The kinds that start a job on a schedule. A new one stands for its first run.

#include "snapshot/expanders.h"

namespace platoon {
namespace {

template <class Cron, class Job>
Result<void> make_first_run(const Cron& cron, KindName kind, Job job, Expansion& out) {
  if (out.has_child(kind)) return {};
  if (cron.spec().suspend()) return out.leave_out("it is suspended");
  // In the dump of a cluster, its next run may be days away.
  if (cron.status().has_last_schedule_time() || cron.status().has_last_run())
    return out.leave_out("it is between two runs");
  *job.mutable_metadata() = out.child(kind, out.free_name(kind), job.metadata());
  // Of these kinds, the engine reads only the CronJob that is built in.
  if (kind.group != "batch") out.warn_of_lost_marks(job.metadata());
  return out.make(kind, job);
}

}  // namespace

Result<void> expand_cron_job(const api::manifest::CronJob& cron, Expansion& out) {
  return make_first_run(cron, kinds::kJob, cron.spec().job_template(), out);
}

Result<void> expand_volcano_cron_job(const api::manifest::VolcanoCronJob& cron, Expansion& out) {
  return make_first_run(cron, kinds::kVolcanoJob, cron.spec().job_template(), out);
}

Result<void> expand_ray_cron_job(const api::manifest::RayCronJob& cron, Expansion& out) {
  api::manifest::RayJob job;
  *job.mutable_spec() = cron.spec().job_template();
  return make_first_run(cron, kinds::kRayJob, std::move(job), out);
}

Result<void> expand_spark_cron_job(const api::manifest::ScheduledSparkApplication& cron,
                                   Expansion& out) {
  api::manifest::SparkApplication app;
  *app.mutable_metadata()->mutable_labels() = cron.metadata().labels();
  *app.mutable_spec() = cron.spec().application();
  return make_first_run(cron, kinds::kSparkApplication, std::move(app), out);
}

}  // namespace platoon
