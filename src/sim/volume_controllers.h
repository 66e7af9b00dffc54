#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/object.h"
#include "model/storage.h"
#include "scheduler/plan.h"

namespace platoon {

// Plays the volume controller and the provisioners. Each write succeeds at once.
class VolumeControllers {
 public:
  void observe(const ObjectChange& change);
  // The volume and the claim, bound to each other. A new volume reaches every node, since only its
  // driver knows better.
  std::vector<ObjectChange> carry_out(const VolumeWrite& write) const;

 private:
  template <class T>
  const T& get(const std::string& key) const {
    return *objects_.at({T::kKind, key}).template as<T>();
  }

  std::map<std::pair<std::string_view, std::string>, ObjectChange> objects_;
};

}  // namespace platoon
