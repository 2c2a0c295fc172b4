quantiler_layer(backends)
target_link_libraries(quantiler_backends PUBLIC quantiler_analysis PRIVATE hwy::hwy TBB::tbb
  $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
target_include_directories(quantiler_backends SYSTEM PRIVATE ${FLATBUFFERS_INCLUDE_DIR})

# The portable kernels are strict C99, and their loops are written for the vectoriser that -O3 turns on.
set_target_properties(quantiler_backends PROPERTIES C_EXTENSIONS OFF)
target_compile_options(quantiler_backends PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wvla;$<$<NOT:$<CONFIG:Debug>>:-O3>>")

# Only these files may use wider instructions: the engine calls into them once it has asked the CPU.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(cpu/simd/avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  # Unoptimized, this one crashes GCC 12.
  set_source_files_properties(cpu/simd/avx512_vnni.cpp PROPERTIES
    COMPILE_OPTIONS "-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni;$<$<NOT:$<CONFIG:Release>>:-O2>")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_source_files_properties(cpu/simd/neon_dot.cpp PROPERTIES COMPILE_OPTIONS -march=armv8.2-a+dotprod)
endif()

# The C export carries the text of these files.
quantiler_carry_texts(c/sources.cpp kernels/c99/*.[ch] c/runtime/*.[ch])
