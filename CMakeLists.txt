cmake_minimum_required(VERSION 3.25)
project(platoon VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A Kubernetes scheduler for GPU jobs")

option(PLATOON_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(PLATOON_AGENT "Build the node agent, which needs gRPC" ${PROJECT_IS_TOP_LEVEL})
option(PLATOON_WERROR "Treat compiler warnings as errors" OFF)
set(PLATOON_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

foreach(folder proto src/model src/scheduler src/plugins src/codec src/config src/kubeclient
               src/live src/sim src/cli)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
if(PLATOON_AGENT AND EXISTS ${PROJECT_SOURCE_DIR}/src/agent/CMakeLists.txt)
  add_subdirectory(src/agent)
endif()

if(PLATOON_TESTS)
  enable_testing()
  add_subdirectory(test)
  foreach(folder bench examples/plugin)
    if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packaging.cmake)
endif()
