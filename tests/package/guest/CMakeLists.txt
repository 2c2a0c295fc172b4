# A project that builds Quantiler as a part of itself, and checks that it is left alone. QUANTILER_SOURCE names the
# checkout. With THREADS, it takes it by FetchContent and builds threads.cpp; without, by add_subdirectory.
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)

if(THREADS)
  foreach(name IN ITEMS info parallel_for task_arena)
    file(CONFIGURE OUTPUT include/oneapi/tbb/${name}.h CONTENT "#include <plain_tbb.h>\n")
  endforeach()
  add_library(TBB::tbb INTERFACE IMPORTED)
  target_include_directories(TBB::tbb INTERFACE ${PROJECT_BINARY_DIR}/include ${PROJECT_SOURCE_DIR})

  include(FetchContent)
  FetchContent_Declare(quantiler SOURCE_DIR ${QUANTILER_SOURCE})
  FetchContent_MakeAvailable(quantiler)

  add_executable(threads threads.cpp)
  target_link_libraries(threads PRIVATE quantiler::quantiler TBB::tbb)
else()
  get_cmake_property(variables_before CACHE_VARIABLES)
  add_subdirectory(${QUANTILER_SOURCE} quantiler)

  add_executable(consumer ../consumer/main.cpp)
  target_link_libraries(consumer PRIVATE quantiler::quantiler)
  include(check_manners.cmake)
endif()
