platoon_library(replay
  SOURCES csv_table.cc figures.cc inputs.cc json_output.cc ledger.cc node_list.cc occupancy.cc openb.cc
          racks.cc replay.cc row_reader.cc scenario.cc spellings.cc table_output.cc trace.cc
          trace_scenario.cc
  PUBLIC platoon::sim absl::flat_hash_map
  PRIVATE absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json PkgConfig::RE2
          platoon::gang platoon::topology)
