# A project of its own, built against an installed Quantiler. docs/extending.md goes through it.
cmake_minimum_required(VERSION 3.25)
project(extend LANGUAGES CXX)

find_package(quantiler 0.1 REQUIRED)
foreach(example IN ITEMS build_graph add_rule add_op emit_code)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE quantiler::quantiler)
endforeach()
