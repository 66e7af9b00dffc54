set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let every checkout share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()

if(PLATOON_SANITIZE)
  add_compile_options(-fsanitize=${PLATOON_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  if(PLATOON_SANITIZE_EXCEPT)
    add_compile_options(-fno-sanitize=${PLATOON_SANITIZE_EXCEPT})
  endif()
  add_link_options(-fsanitize=${PLATOON_SANITIZE})
endif()

# Designated initializers leave fields at their defaults on purpose.
set(PLATOON_WARNINGS -Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlapping copies inside std::string's operator+ (GCC bug 105329).
  list(APPEND PLATOON_WARNINGS -Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND PLATOON_UNITY)
  # GCC takes a source file in a batch for a header.
  list(APPEND PLATOON_WARNINGS -Wno-subobject-linkage)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND PLATOON_SANITIZE)
  # Under sanitizers GCC raises this falsely, also in its own headers.
  list(APPEND PLATOON_WARNINGS -Wno-maybe-uninitialized)
endif()
if(PLATOON_WERROR)
  list(APPEND PLATOON_WARNINGS -Werror)
endif()
