cmake_minimum_required(VERSION 3.25)
project(platoon VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A Kubernetes scheduler for GPU jobs")

option(PLATOON_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(PLATOON_AGENT "Build the node agent, which needs gRPC" ${PROJECT_IS_TOP_LEVEL})
option(PLATOON_WERROR "Treat compiler warnings as errors" OFF)
option(PLATOON_UNITY "Compile the files of a folder in batches" ON)
set(PLATOON_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")
set(PLATOON_SANITIZE_EXCEPT "" CACHE STRING "Checks of those sanitizers to leave out")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(proto)
foreach(folder model cel scheduler plugins codec config kubeclient serve snapshot sim explain live
               record inquiry replay console cli)
  add_subdirectory(src/${folder})
endforeach()
if(PLATOON_AGENT)
  add_subdirectory(src/agent)
endif()

if(PLATOON_TESTS)
  enable_testing()
  foreach(folder examples/plugin test)
    add_subdirectory(${folder})
  endforeach()
  if(NOT PLATOON_SANITIZE)
    add_subdirectory(bench)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packaging.cmake)
endif()
