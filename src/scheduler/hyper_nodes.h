#pragma once

#include <map>
#include <memory>
#include <string>

#include "model/node.h"
#include "model/object.h"
#include "model/pod_group.h"

namespace platoon {

// Turns Volcano's tree of HyperNodes into node labels, which is how the engine knows the network.
class HyperNodes {
 public:
  HyperNodes();
  ~HyperNodes();

  // Returns whether any node's labels may have changed.
  bool observe(const ObjectChange& change);
  void label(Node& node) const;

 private:
  struct Entry;

  // The one of the lowest tier above `tier` that lists it; null if there is none.
  const Entry* parent_of(const std::string& name, const Labels* node_labels, int tier) const;

  std::map<std::string, std::unique_ptr<Entry>> entries_;
  bool has_labelled_ = false;
};

}  // namespace platoon
