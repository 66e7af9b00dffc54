platoon_library(devices
  SOURCES allocator.cc best_picks.cc device_families.cc device_ledger.cc device_ledger_audit.cc
          device_ledger_drafts.cc device_needs.cc dynamic_resources.cc expression.cc inventory.cc
          inventory_queries.cc likeness.cc problem.cc search.cc search_bounds.cc search_symmetry.cc
  PUBLIC platoon::cel platoon::scheduler
  PRIVATE absl::flat_hash_map absl::hash fmt::fmt platoon::topology)
