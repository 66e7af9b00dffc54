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
read_page_files(page_script text.js tables.js charts.js map.js main.js)
configure_file(page/page_text.h.in ${generated}/replay/page_text.h @ONLY)

platoon_library(replay
  SOURCES arrivals.cc csv_table.cc figures.cc fill.cc fill_figures.cc fill_output.cc inputs.cc
          json_output.cc ledger.cc node_agents.cc node_list.cc
          occupancy.cc openb.cc racks.cc recorded.cc replay.cc replay_report.cc report_page.cc
          row_reader.cc scenario.cc simulation_report.cc spellings.cc table_output.cc trace.cc
          trace_scenario.cc
  PUBLIC platoon::sim
  PRIVATE absl::flat_hash_map absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json
          PkgConfig::RE2 platoon::gang platoon::topology)
target_include_directories(platoon_replay SYSTEM PRIVATE ${generated})
