# A project of its own, which sees only the installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(quantiler 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE quantiler::quantiler)

# The rest tests the package.
add_custom_target(version ALL COMMAND quantiler::cli --version)

# Each installed header must compile alone, without a warning.
get_target_property(include_folders quantiler::quantiler INTERFACE_INCLUDE_DIRECTORIES)
list(GET include_folders 0 include_folder)
file(GLOB_RECURSE headers RELATIVE ${include_folder} ${include_folder}/quantiler/*.h)
add_library(headers OBJECT)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(headers PRIVATE ${PROJECT_BINARY_DIR}/${header}.cpp)
endforeach()
target_link_libraries(headers PRIVATE quantiler::quantiler)
target_compile_options(headers PRIVATE -O0 -Wall -Wextra -Werror)
set_target_properties(headers PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
