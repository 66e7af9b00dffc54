find_package(GTest REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
include(GoogleTest)

platoon_library(test_data SOURCES support/printouts.cc support/test_data.cc)
target_include_directories(platoon_test_data PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(support/test_data.cc PROPERTIES COMPILE_DEFINITIONS
  "PLATOON_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";PLATOON_BIN_DIR=\"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}\"")

foreach(folder harness cluster scheduler health room sharing faults links input devices cel fuzz
               replay accounts answers packing lab cli serve live console deploy manual)
  add_subdirectory(${folder})
endforeach()
