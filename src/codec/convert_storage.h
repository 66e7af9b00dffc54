#pragma once

#include "codec/convert.h"
#include "model/storage.h"
#include "proto/storage.pb.h"

namespace platoon {

// Fills in the pod's claims and disks.
void read_volumes(const api::PodSpec& spec, Pod& pod);

Claim to_claim(const api::PersistentVolumeClaim& claim);
Volume to_volume(const api::PersistentVolume& volume);
StorageClass to_storage_class(const api::StorageClass& storage_class);
CsiNode to_csi_node(const api::CsiNode& node);
CsiDriver to_csi_driver(const api::CsiDriver& driver);
StorageCapacity to_capacity(const api::CsiStorageCapacity& capacity);
VolumeAttachment to_attachment(const api::VolumeAttachment& attachment);

}  // namespace platoon
