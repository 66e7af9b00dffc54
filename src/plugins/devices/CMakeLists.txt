platoon_library(devices
  SOURCES allocator.cc device_ledger.cc device_ledger_audit.cc device_needs.cc dynamic_resources.cc inventory.cc
  PUBLIC platoon::cel platoon::scheduler
  PRIVATE absl::flat_hash_map absl::hash fmt::fmt platoon::topology)
