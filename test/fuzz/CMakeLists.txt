option(PLATOON_FUZZ "Build the libFuzzer program, which needs clang" OFF)

platoon_library(fuzz_targets
  SOURCES targets.cc
  PUBLIC platoon::test_data
  PRIVATE platoon::cel platoon::codec platoon::config platoon::kubeclient)

platoon_test(fuzz SOURCES mutation_test.cc PRIVATE platoon::fuzz_targets)

# Always compiled, so that the compiler and the linter see it in every build.
add_library(platoon_fuzz_entry OBJECT)
platoon_configure(platoon_fuzz_entry SOURCES libfuzzer_entry.cc PUBLIC platoon::fuzz_targets)

if(PLATOON_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    message(FATAL_ERROR "PLATOON_FUZZ needs clang")
  endif()
  platoon_executable(platoon-fuzz PRIVATE platoon_fuzz_entry)
  target_link_options(platoon-fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_options(platoon_document
    PRIVATE -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignorelist.txt)
endif()
