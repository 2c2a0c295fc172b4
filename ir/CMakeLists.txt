quantiler_layer(ir)
target_include_directories(quantiler_ir SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(quantiler_ir
  PUBLIC fmt::fmt $<BUILD_INTERFACE:Boost::headers>
  PRIVATE PkgConfig::quantiler_zip PkgConfig::quantiler_xxhash $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The inner loops of the reference evaluator, which -O2 would leave scalar.
set_source_files_properties(
  ops/accumulate.cpp ops/binary.cpp ops/elementwise.cpp ops/pool.cpp ops/quantization.cpp ops/structure.cpp
  ops/unary.cpp ops/detail/gemm.cpp ops/detail/numbers.cpp ops/detail/products.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
