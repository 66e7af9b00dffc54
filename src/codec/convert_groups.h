#pragma once

#include "codec/convert.h"
#include "model/pod_group.h"
#include "model/queue_spec.h"
#include "proto/groups.pb.h"

namespace platoon {

PodGroup to_pod_group(const api::PodGroup& group, Dialect dialect);
PodGroup from_pod_gang(const api::PodGang& gang);
TopologyAliases to_aliases(const api::KaiTopology& topology);
HyperNode to_hyper_node(const api::HyperNode& node);

QueueSpec from_volcano_queue(const api::VolcanoQueue& queue);
QueueSpec from_kai_queue(const api::KaiQueue& queue);
QueueSpec from_elastic_quota(const api::ElasticQuota& quota);

}  // namespace platoon
