find_package(GTest REQUIRED)
include(GoogleTest)

platoon_library(test_data SOURCES support/test_data.cc)
target_include_directories(platoon_test_data PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(platoon_test_data PRIVATE
  PLATOON_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PLATOON_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

foreach(folder harness cluster model scheduler plugins links codec config kubeclient sim cli live agent)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
