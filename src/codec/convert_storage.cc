#include "codec/convert_storage.h"

#include <set>

#include <map>

namespace platoon {
namespace {

// The in-tree plugins are gone, and these CSI drivers serve their volumes.
std::string driver_for(const std::string& plugin) {
  static const std::map<std::string, std::string> drivers = {
      {"kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
      {"kubernetes.io/azure-disk", "disk.csi.azure.com"},
      {"kubernetes.io/cinder", "cinder.csi.openstack.org"},
      {"kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
      {"kubernetes.io/portworx-volume", "pxd.portworx.com"},
      {"kubernetes.io/vsphere-volume", "csi.vsphere.vmware.com"}};
  const auto found = drivers.find(plugin);
  return found == drivers.end() ? plugin : found->second;
}

Attachable in_tree(const std::string& plugin, const std::string& id) {
  return {driver_for("kubernetes.io/" + plugin), id.substr(id.rfind('/') + 1)};
}

// Of a PersistentVolume, or of a volume in a pod.
template <class Source>
Attachable in_tree_disk(const Source& source) {
  if (source.has_gce_persistent_disk())
    return in_tree("gce-pd", source.gce_persistent_disk().pd_name());
  if (source.has_aws_elastic_block_store())
    return in_tree("aws-ebs", source.aws_elastic_block_store().volume_id());
  if (source.has_cinder()) return in_tree("cinder", source.cinder().volume_id());
  if (source.has_azure_disk()) return in_tree("azure-disk", source.azure_disk().disk_uri());
  if (source.has_vsphere_volume())
    return in_tree("vsphere-volume", source.vsphere_volume().volume_path());
  if (source.has_portworx_volume())
    return in_tree("portworx-volume", source.portworx_volume().volume_id());
  return {};
}

Attachable attachable_of(const api::PersistentVolume::Source& source) {
  return source.has_csi() ? Attachable{source.csi().driver(), source.csi().volume_handle()}
                          : in_tree_disk(source);
}

int64_t storage_in(const Repeated<api::QuantityEntry>& entries) {
  return to_amount("storage", to_quantities(entries)["storage"]);
}

// What claims and volumes have in common.
template <class Spec>
VolumeNeed need_of(const Spec& spec, const api::ObjectMeta& metadata, int64_t bytes) {
  const Labels annotations = short_annotations(metadata);
  return {std::string(annotations.find("volume.beta.kubernetes.io/storage-class")
                          .value_or(spec.storage_class_name())),
          bytes,
          {spec.access_modes().begin(), spec.access_modes().end()},
          spec.volume_mode().empty() ? "Filesystem" : spec.volume_mode(),
          spec.volume_attributes_class_name()};
}

}  // namespace

void read_volumes(const api::PodSpec& spec, Pod& pod) {
  std::vector<ClaimUse> claims;
  std::set<std::string_view> named;
  std::vector<Disk> disks;
  for (const api::PodSpec::Volume& volume : spec.volumes()) {
    const api::VolumeSource& source = volume.inlined();
    if (source.has_persistent_volume_claim()) {
      const std::string& name = source.persistent_volume_claim().claim_name();
      if (named.insert(name).second) claims.push_back({name});
    } else if (source.has_ephemeral()) {
      claims.push_back({pod.name + '-' + volume.name(), true});
    } else if (source.has_gce_persistent_disk()) {
      const api::GceDisk& disk = source.gce_persistent_disk();
      disks.push_back({"gce " + disk.pd_name(), {}, disk.read_only(), in_tree_disk(source)});
    } else if (source.has_aws_elastic_block_store()) {
      const std::string& id = source.aws_elastic_block_store().volume_id();
      disks.push_back({"aws " + id, {}, false, in_tree_disk(source)});
    } else if (source.has_iscsi()) {
      disks.push_back({"iscsi " + source.iscsi().iqn(), {}, source.iscsi().read_only()});
    } else if (source.has_rbd()) {
      const api::VolumeSource::Rbd& rbd = source.rbd();
      disks.push_back({"rbd " + (rbd.pool().empty() ? "rbd" : rbd.pool()) + '/' + rbd.image(),
                       {rbd.monitors().begin(), rbd.monitors().end()},
                       rbd.read_only()});
    } else if (Attachable disk = in_tree_disk(source); !disk.driver.empty()) {
      disks.push_back({disk.driver + ' ' + disk.handle, {}, true, std::move(disk)});
    }
  }
  pod.claims = std::move(claims);
  pod.disks = std::move(disks);
}

Claim to_claim(const api::PersistentVolumeClaim& claim) {
  const api::ObjectMeta& metadata = claim.metadata();
  const api::ClaimSpec& spec = claim.spec();
  const Labels annotations = short_annotations(metadata);
  Claim result{.uid = metadata.uid(),
               .version = metadata.resource_version(),
               .need = need_of(spec, metadata, storage_in(spec.resources().requests())),
               .volume = spec.volume_name(),
               .selected_node =
                   std::string(annotations.find("volume.kubernetes.io/selected-node").value_or("")),
               .is_bound = !spec.volume_name().empty() &&
                           annotations.contains("pv.kubernetes.io/bind-completed"),
               .is_lost = claim.status().phase() == "Lost",
               .terminating = metadata.has_deletion_timestamp()};
  if (spec.has_selector()) result.need.selector = to_model(spec.selector());
  for (const api::OwnerReference& owner : metadata.owner_references()) {
    if (owner.controller()) result.controller_uid = owner.uid();
  }
  return result;
}

Volume to_volume(const api::PersistentVolume& volume) {
  const api::ObjectMeta& metadata = volume.metadata();
  const api::PersistentVolume::Spec& spec = volume.spec();
  Volume result{
      .name = metadata.name(),
      .version = metadata.resource_version(),
      .labels = to_model(metadata.labels()),
      .offer = need_of(spec, metadata, storage_in(spec.capacity())),
      .attachable = attachable_of(spec.inlined()),
      .claim_uid = spec.claim_ref().uid(),
      // Only a volume that somebody has written into a file has no phase.
      .is_available = volume.status().phase() == "Available" || volume.status().phase().empty(),
      .terminating = metadata.has_deletion_timestamp()};
  if (spec.node_affinity().has_hard()) result.affinity = to_model(spec.node_affinity().hard());
  if (spec.has_claim_ref()) result.claim = spec.claim_ref().ns() + '/' + spec.claim_ref().name();
  return result;
}

StorageClass to_storage_class(const api::StorageClass& storage_class) {
  StorageClass result{
      .provisioner = driver_for(storage_class.provisioner()),
      .waits_for_consumer = storage_class.volume_binding_mode() == "WaitForFirstConsumer",
      .is_default = short_annotations(storage_class.metadata())
                        .find("storageclass.kubernetes.io/is-default-class") == "true"};
  for (const api::StorageClass::Topology& topology : storage_class.allowed_topologies()) {
    if (!result.topologies) result.topologies.emplace();
    NodeSelectorTerm& term = result.topologies->terms.emplace_back();
    for (const api::StorageClass::Expression& e : topology.match_label_expressions()) {
      term.labels.push_back({e.key(), "In", {e.values().begin(), e.values().end()}});
    }
  }
  return result;
}

CsiNode to_csi_node(const api::CsiNode& node) {
  CsiNode result;
  for (const api::CsiNode::Driver& driver : node.spec().drivers()) {
    result.drivers.insert(driver.name());
    if (driver.allocatable().has_count())
      result.limits[driver.name()] = driver.allocatable().count();
  }
  return result;
}

CsiDriver to_csi_driver(const api::CsiDriver& driver) {
  return {driver.spec().storage_capacity(), driver.spec().prevent_pod_scheduling_if_missing()};
}

StorageCapacity to_capacity(const api::CsiStorageCapacity& capacity) {
  StorageCapacity result{capacity.storage_class_name()};
  if (capacity.has_node_topology()) result.nodes = to_model(capacity.node_topology());
  const api::Quantity& size =
      capacity.has_maximum_volume_size() ? capacity.maximum_volume_size() : capacity.capacity();
  if (const auto quantity = parse_quantity(size.text()))
    result.largest_bytes = to_amount("storage", *quantity);
  return result;
}

VolumeAttachment to_attachment(const api::VolumeAttachment& attachment) {
  const api::VolumeAttachment::Spec& spec = attachment.spec();
  return {spec.node_name(), spec.attacher(), spec.source().persistent_volume_name()};
}

}  // namespace platoon
