find_package(OpenSSL REQUIRED)
find_path(PLATOON_PREACT preact.js PATHS /usr/share/nodejs/preact/src REQUIRED
          DOC "The folder src of Preact 8")
find_file(PLATOON_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "chart.min.js of Chart.js 3")

# The page is compiled in. A change to one of its files configures the build again.
function(serve_file address path)
  file(READ ${path} text)
  set(page_texts "${page_texts}{\"${address}\", R\"page(${text})page\"sv},\n" PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()

set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${page} page/*.css page/*.html page/*.js page/*.svg)
foreach(name ${names})
  serve_file(/${name} ${page}/${name})
endforeach()
# Preact's modules import each other without ".js", so they are served without it.
file(GLOB_RECURSE names RELATIVE ${PLATOON_PREACT} ${PLATOON_PREACT}/*.js)
foreach(name ${names})
  cmake_path(REMOVE_EXTENSION name OUTPUT_VARIABLE module)
  serve_file(/lib/preact/${module} ${PLATOON_PREACT}/${name})
endforeach()
serve_file(/lib/chart.js ${PLATOON_CHART_JS})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
configure_file(page_texts.h.in ${generated}/console/page_texts.h @ONLY)

platoon_library(console
  SOURCES answers.cc cluster_map.cc file_feed.cc guard.cc live_feed.cc page_files.cc routes.cc
          what_if.cc
  PUBLIC platoon::inquiry platoon::serve
  PRIVATE absl::flat_hash_map absl::strings fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto
          platoon::replay)
target_include_directories(platoon_console SYSTEM PRIVATE ${generated})
# So a change to the page compiles one small file.
set_source_files_properties(page_files.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
