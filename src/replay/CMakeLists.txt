set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The report's page is compiled in. A change to one of its files configures the build again.
function(read_page_files variable)
  foreach(name ${ARGN})
    file(READ page/${name} text)
    string(APPEND all "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()
read_page_files(page_html page.html)
read_page_files(page_style page.css)
read_page_files(page_script text.js tables.js charts.js search.js map.js main.js)
configure_file(page/page_text.h.in ${generated}/replay/page/page_text.h @ONLY)

platoon_library(replay
  SOURCES arrivals.cc fill.cc inputs.cc ledger.cc outages.cc racks.cc recorded.cc replay.cc
          scenario.cc trace_scenario.cc
          traces/csv_table.cc traces/node_list.cc traces/openb.cc traces/row_reader.cc
          traces/fault_trace.cc traces/spellings.cc traces/trace.cc
          figures/figures.cc figures/fill_figures.cc figures/fill_output.cc figures/json_output.cc
          figures/occupancy.cc figures/table_output.cc
          page/replay_report.cc page/report_page.cc page/simulation_report.cc
  PUBLIC platoon::sim
  PRIVATE absl::flat_hash_map absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json
          PkgConfig::RE2 platoon::gang platoon::topology)
target_include_directories(platoon_replay SYSTEM PRIVATE ${generated})

platoon_library(capacity
  SOURCES capacity/fleet.cc capacity/guarantees.cc capacity/plan_output.cc capacity/planner.cc
          capacity/size_search.cc
  PUBLIC platoon::replay
  PRIVATE absl::strings fmt::fmt nlohmann_json::nlohmann_json PkgConfig::RE2 platoon::codec)
