platoon_library(model
  SOURCES check.cc gpu_links.cc gpu_printout.cc label_index.cc labels.cc node_selector.cc
          pod_affinity.cc quantity.cc resources.cc taints.cc text.cc
  PUBLIC tl::expected
  PRIVATE absl::strings fmt::fmt utf8cpp)
