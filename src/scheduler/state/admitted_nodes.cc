#include "scheduler/state/admitted_nodes.h"

#include <algorithm>

#include "model/marks.h"

namespace platoon {

AdmittedNodes::AdmittedNodes(const Cluster& cluster, Shape shape, const Profile& profile,
                             std::vector<std::string> avoided)
    : cluster_(cluster), shape_(std::move(shape)), avoided_(std::move(avoided)) {
  for (const FilterPlugin* filter : profile.filters) {
    if (filter->filter_depends_on() != DependsOn::kNodeObject) continue;
    filters_.push_back(filter);
    std::optional<Hosts> hosts = filter->only_hosts(shape_);
    if (!hosts || hosts->size() > kMostHosts) continue;
    pin_ = filter;
    hosts_ = *std::move(hosts);
  }
}

bool AdmittedNodes::avoids(const NodeState& node) const {
  return std::ranges::binary_search(avoided_, node.node().name);
}

// Many GPU jobs tolerate every taint, so only a toleration that names the key counts.
bool AdmittedNodes::is_too_sick(const Node& node) const {
  return node.health.is_excluded() &&
         std::ranges::count(shape_.demand.tolerations, marks::kUnhealthy, &Toleration::key) == 0;
}

bool AdmittedNodes::admits(const NodeState& node) const {
  cluster_.work().add(3);
  return !node.node().is_set_aside && !is_too_sick(node.node()) && !avoids(node) &&
         std::ranges::all_of(filters_, [&](const FilterPlugin* filter) {
           return filter->filter(shape_, node).pods > 0;
         });
}

std::string AdmittedNodes::rejection(const NodeState& node) const {
  cluster_.work().add(4);
  if (is_too_sick(node.node())) return "node(s) were excluded for " + node.node().health.signal;
  if (node.node().is_set_aside) return "node(s) were set aside for rejecting pods";
  if (avoids(node)) return "node(s) were set aside for refusing the job's binds";
  for (const FilterPlugin* filter : filters_) {
    if (filter->filter(shape_, node).pods <= 0) return filter->rejection(shape_, node);
  }
  return "";
}

void AdmittedNodes::catch_up() const {
  if (version_ == cluster_.object_version()) return;
  rejections_.reset();
  if (is_pinned()) {
    nodes_ = cluster_.nodes_called(hosts_);
    std::erase_if(*nodes_, [&](NodeId id) { return !admits(cluster_.state(id)); });
  } else {
    is_admitted_.resize(cluster_.id_limit());
    cluster_.for_each_change(version_, [&](NodeId id, bool object_changed) {
      if (!object_changed) return;
      const bool is_admitted = cluster_.exists(id) && admits(cluster_.state(id));
      if (is_admitted != is_admitted_[id]) nodes_.reset();
      is_admitted_[id] = is_admitted;
    });
  }
  version_ = cluster_.object_version();
}

bool AdmittedNodes::contains(NodeId node) const {
  if (is_pinned()) return std::ranges::binary_search(nodes(), node);
  catch_up();
  return node < is_admitted_.size() && is_admitted_[node];
}

std::span<const NodeId> AdmittedNodes::nodes() const {
  catch_up();
  if (nodes_) return *nodes_;
  nodes_.emplace();
  for (NodeId id = 0; id < is_admitted_.size(); ++id) {
    if (is_admitted_[id]) nodes_->push_back(id);
  }
  return *nodes_;
}

const std::map<std::string, int>& AdmittedNodes::rejections() const {
  catch_up();
  if (rejections_) return *rejections_;
  std::map<std::string, int>& counts = rejections_.emplace();
  const std::vector<NodeId> hosts = cluster_.nodes_called(hosts_);
  for (const NodeId id : hosts) {
    if (!contains(id)) ++counts[rejection(cluster_.state(id))];
  }
  for (NodeId id = 0; id < cluster_.id_limit(); ++id) {
    if (!cluster_.exists(id) || contains(id) || std::ranges::binary_search(hosts, id)) continue;
    if (is_pinned()) {
      // Whatever else is wrong with the others, they are not the hosts that it names.
      counts[pin_->rejection(shape_, cluster_.state(id))] +=
          cluster_.size() - static_cast<int>(hosts.size());
      break;
    }
    ++counts[rejection(cluster_.state(id))];
  }
  return counts;
}

}  // namespace platoon
