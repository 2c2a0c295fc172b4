file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(quantiler_test_support STATIC ${support_sources})
quantiler_configure(quantiler_test_support)
# Their macros would leak into the other sources of a group.
set_source_files_properties(support/main.cpp backends/cpu/emulated_neon.cpp backends/cpu/emulated_vnni.cpp
  backends/kernels/random_test.cpp backends/kernels/threefry_test.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(quantiler_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(quantiler_test_support PUBLIC quantiler_ir Catch2::Catch2)
target_compile_definitions(quantiler_test_support PUBLIC QUANTILER_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
# Optimizing the tests would triple their build time and speed up nothing that they exercise.
target_compile_options(quantiler_test_support PUBLIC -O0)

add_library(quantiler_rule_tester STATIC rewrite/support/check_rules.cpp rewrite/support/random_graph.cpp
  rewrite/support/random_steps.cpp)
quantiler_configure(quantiler_rule_tester)
target_link_libraries(quantiler_rule_tester PUBLIC quantiler_test_support quantiler_rewrite)

# Builds the tests under `folder` into one program, named after the folder: ir/ops gives test_ir_ops.
function(quantiler_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  string(REPLACE / _ name test_${folder})
  add_executable(${name} ${sources})
  quantiler_configure(${name})
  target_link_libraries(${name} PRIVATE quantiler_test_support ${ARGN})
  add_test(NAME ${folder} COMMAND ${name})
endfunction()

quantiler_tests(ir)

quantiler_tests(ir/ops)

quantiler_tests(ir/formats)
target_compile_definitions(test_ir_formats PRIVATE QUANTILER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

quantiler_tests(ir/onnx)

quantiler_tests(ir/tflite quantiler_rewrite)
target_include_directories(test_ir_tflite SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
target_compile_definitions(test_ir_tflite PRIVATE QUANTILER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

quantiler_tests(fuzz)
target_sources(test_fuzz PRIVATE ir/tflite/model_file.cpp)
target_include_directories(test_fuzz SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})
target_compile_definitions(test_fuzz PRIVATE QUANTILER_FINDINGS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/findings")
# Never built: it gives the linter a compile command for the sources that only the preset `fuzz` links.
add_library(fuzzer_sources OBJECT EXCLUDE_FROM_ALL fuzz/libfuzzer/main.cpp fuzz/libfuzzer/mutators.cpp)
quantiler_configure(fuzzer_sources)
target_link_libraries(fuzzer_sources PRIVATE quantiler_ir)

quantiler_tests(analysis quantiler_analysis)

quantiler_tests(rewrite quantiler_rule_tester)

quantiler_tests(rewrite/integer quantiler_rule_tester)

quantiler_tests(rewrite/qdq quantiler_rule_tester)

quantiler_tests(rewrite/tiling quantiler_rule_tester quantiler_backends)

quantiler_tests(backends/kernels quantiler_backends)

quantiler_tests(backends/cpu quantiler_backends)
# Never built: it gives the linter a compile command for the sources that a peer suite cross-compiles.
add_library(neon_checks OBJECT EXCLUDE_FROM_ALL peers/neon/main.cpp peers/neon/narrowing_checks.cpp
  peers/neon/random_checks.cpp)
quantiler_configure(neon_checks)
target_link_libraries(neon_checks PRIVATE quantiler_backends)

quantiler_tests(backends/sim quantiler_backends)

quantiler_tests(backends/tosa quantiler_backends)

quantiler_tests(backends/c quantiler_backends quantiler_rewrite)
target_compile_definitions(test_backends_c PRIVATE QUANTILER_C_COMPILER="${CMAKE_C_COMPILER}")

quantiler_tests(tools quantiler_tools)
add_dependencies(test_tools quantiler)
target_compile_definitions(test_tools PRIVATE
  QUANTILER_PROGRAM="$<TARGET_FILE:quantiler>" QUANTILER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

quantiler_tests(tools/edits quantiler_tools)
add_dependencies(test_tools_edits quantiler)
target_compile_definitions(test_tools_edits PRIVATE QUANTILER_C_COMPILER="${CMAKE_C_COMPILER}"
  QUANTILER_PROGRAM="$<TARGET_FILE:quantiler>" QUANTILER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

quantiler_tests(tools/generator quantiler_tools quantiler_tgd)
add_dependencies(test_tools_generator quantiler)
target_compile_definitions(test_tools_generator PRIVATE
  QUANTILER_PROGRAM="$<TARGET_FILE:quantiler>" QUANTILER_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  QUANTILER_TGD_LIBRARY="$<TARGET_FILE:quantiler_tgd>" QUANTILER_NM="${CMAKE_NM}")

quantiler_tests(tools/differential quantiler_tools quantiler_rule_tester)
target_sources(test_tools_differential PRIVATE backends/c/workshop.cpp)
target_compile_definitions(test_tools_differential PRIVATE QUANTILER_C_COMPILER="${CMAKE_C_COMPILER}")

quantiler_tests(tools/extending quantiler_tools)

quantiler_tests(tools/harness quantiler_tools)
add_dependencies(test_tools_harness quantiler)
target_compile_definitions(test_tools_harness PRIVATE
  QUANTILER_PROGRAM="$<TARGET_FILE:quantiler>" QUANTILER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

string(TOUPPER "CMAKE_CXX_FLAGS_${CMAKE_BUILD_TYPE}" build_type_flags)
set(toolchain -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER})
add_test(NAME package COMMAND ${CMAKE_COMMAND} ${toolchain} "-DFLAGS=${CMAKE_CXX_FLAGS} ${${build_type_flags}}"
  -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${PROJECT_BINARY_DIR}/package-test
  -P ${CMAKE_CURRENT_SOURCE_DIR}/package/install_and_use.cmake)
add_test(NAME package/configure COMMAND ${CMAKE_COMMAND} ${toolchain} -DWORK=${PROJECT_BINARY_DIR}/configure-test
  -P ${CMAKE_CURRENT_SOURCE_DIR}/package/configure.cmake)
# Never built: it gives the linter and editors a compile command for those projects' sources.
file(GLOB example_sources CONFIGURE_DEPENDS ../examples/extend/*.cpp)
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL package/consumer/main.cpp package/guest/threads.cpp
  ${example_sources})
quantiler_configure(package_consumer)
set_target_properties(package_consumer PROPERTIES UNITY_BUILD OFF)
target_link_libraries(package_consumer PRIVATE quantiler::quantiler)
