pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

platoon_library(model
  SOURCES check.cc duration.cc gpu_links.cc gpu_printout.cc label_index.cc labels.cc
          marks/reading.cc marks/spelling.cc node_selector.cc quantity.cc
          queue_checks.cc queue_name.cc resources.cc taints.cc text.cc
  PUBLIC tl::expected
  PRIVATE absl::strings absl::time fmt::fmt PkgConfig::UTF8PROC utf8cpp)
