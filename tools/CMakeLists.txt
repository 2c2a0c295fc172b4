quantiler_layer(tools driver harness report)
target_link_libraries(quantiler_tools
  PUBLIC quantiler_rewrite quantiler_backends
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
add_library(quantiler::quantiler ALIAS quantiler_tools)
quantiler_carry_texts(report/page.cpp report/page/*.html report/page/*.css report/page/*.js)

# Stands in for Arm's generator library, and exports only its one function.
add_library(quantiler_tgd SHARED tgd/tgd.cpp)
quantiler_configure(quantiler_tgd)
target_link_libraries(quantiler_tgd PRIVATE quantiler_tools)
target_link_options(quantiler_tgd PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tgd/exports.map LINKER:--as-needed LINKER:--gc-sections)
set_target_properties(quantiler_tgd PROPERTIES EXPORT_NAME tgd SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(quantiler::tgd ALIAS quantiler_tgd)
# So that it takes only the functions that it calls, and not the rest of their groups.
set_source_files_properties(driver/generate.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(quantiler_ir PRIVATE -ffunction-sections -fdata-sections)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(quantiler ${cli_sources})
quantiler_configure(quantiler)
target_link_libraries(quantiler PRIVATE quantiler_tools CLI11::CLI11)
add_executable(quantiler::cli ALIAS quantiler)
# So that whoever has built the command line can install.
add_dependencies(quantiler quantiler_tgd)
# Fully optimizing CLI11 takes half a minute. At -O0, its copies of the standard library's templates would slow down
# the whole program, as the linker keeps the first that it sees.
set_source_files_properties(cli/command_line.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>
  COMPILE_DEFINITIONS QUANTILER_VERSION="${PROJECT_VERSION}")
