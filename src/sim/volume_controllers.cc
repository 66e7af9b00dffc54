#include "sim/volume_controllers.h"

namespace platoon {

void VolumeControllers::observe(const ObjectChange& change) {
  if (change.is<Claim>() || change.is<Volume>() || change.is<StorageClass>())
    objects_[{change.kind, change.key}] = change;
}

std::vector<ObjectChange> VolumeControllers::carry_out(const VolumeWrite& write) const {
  const std::string key = write.ns + '/' + write.claim;
  Claim claim = get<Claim>(key);
  Volume volume;
  if (write.volume.empty()) {
    const std::string name = "pvc-" + claim.uid;
    volume = {.name = name,
              .offer = claim.need,
              .attachable = {get<StorageClass>(claim.need.storage_class).provisioner, name}};
  } else {
    volume = get<Volume>(write.volume);
  }
  volume.claim = key;
  volume.claim_uid = claim.uid;
  claim.volume = volume.name;
  claim.is_bound = true;
  return {ObjectChange::of(volume.name, volume), ObjectChange::of(key, claim)};
}

}  // namespace platoon
