cmake_minimum_required(VERSION 3.25)
project(quantiler VERSION 0.1.0 LANGUAGES C CXX)

option(QUANTILER_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(QUANTILER_BUILD_FUZZER "Build the libFuzzer program; the preset `fuzz` has its flags" OFF)
option(QUANTILER_UNITY_BUILD "Compile the sources of each folder in groups" ON)
option(QUANTILER_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

add_subdirectory(ir)
add_subdirectory(analysis)
add_subdirectory(rewrite)
add_subdirectory(backends)
add_subdirectory(tools)

include(cmake/Install.cmake)

if(QUANTILER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(QUANTILER_BUILD_FUZZER)
  add_subdirectory(tests/fuzz/libfuzzer)
endif()
