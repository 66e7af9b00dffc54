function(platoon_configure target)
  cmake_parse_arguments(arg "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  target_sources(${target} PRIVATE ${arg_SOURCES})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE ${PLATOON_WARNINGS})
  # Most of the time of the compiler and of clang-tidy goes into headers, which a batch reads once.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${PLATOON_UNITY} UNITY_BUILD_BATCH_SIZE 14)
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# platoon_library(NAME SOURCES file... [PUBLIC library...] [PRIVATE library...])
function(platoon_library name)
  add_library(platoon_${name} STATIC)
  add_library(platoon::${name} ALIAS platoon_${name})
  platoon_configure(platoon_${name} ${ARGN})
  # The programs must not depend on the checkout's path, or the image's digest would.
  target_compile_options(platoon_${name} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
endfunction()

# platoon_executable(NAME SOURCES file... [PRIVATE library...])
function(platoon_executable name)
  add_executable(${name})
  platoon_configure(${name} ${ARGN})
endfunction()

function(platoon_test_executable name)
  platoon_executable(${name}_test ${ARGN})
  target_link_libraries(${name}_test PRIVATE platoon::test_data GTest::gmock GTest::gtest_main)
  # Optimising GoogleTest's macros costs more than running them.
  target_compile_options(${name}_test PRIVATE -O0)
endfunction()

# platoon_test(NAME SOURCES file... [PRIVATE library...]) builds NAME_test.
function(platoon_test name)
  platoon_test_executable(${name} ${ARGN})
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${name} TIMEOUT 300)
endfunction()

# platoon_live_test(NAME ...) is platoon_test for tests that share a control plane. It takes
# seconds to start, so the whole program is one test to CTest, and skipped if it has none.
function(platoon_live_test name)
  platoon_test_executable(${name} ${ARGN})
  target_link_libraries(${name}_test PRIVATE platoon::harness)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES LABELS "${name};live" TIMEOUT 900 RUN_SERIAL TRUE
                       SKIP_REGULAR_EXPRESSION "\\[  PASSED  \\] 0 tests\\.\n\\[  SKIPPED ")
endfunction()

# platoon_proto(NAME file.proto...) builds platoon::NAME. Include it as "proto/FILE.pb.h".
function(platoon_proto name)
  set(out ${CMAKE_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  add_library(platoon_${name} STATIC)
  add_library(platoon::${name} ALIAS platoon_${name})
  foreach(file ${ARGN})
    get_filename_component(stem ${file} NAME_WE)
    add_custom_command(
      OUTPUT ${out}/proto/${stem}.pb.cc ${out}/proto/${stem}.pb.h
      COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${out}
              ${PROJECT_SOURCE_DIR}/proto/${file}
      DEPENDS ${PROJECT_SOURCE_DIR}/proto/${file})
    target_sources(platoon_${name} PRIVATE ${out}/proto/${stem}.pb.cc)
  endforeach()
  target_include_directories(platoon_${name} SYSTEM PUBLIC ${out})
  target_link_libraries(platoon_${name} PUBLIC protobuf::libprotobuf)
endfunction()
