# Most of a source's time goes to the standard headers, so the C++ sources of a folder are compiled in groups, which is
# over twice as fast. A new file then changes only its own folder's groups. CMake leaves out a file with its own flags.
function(quantiler_group_sources target)
  set(largest_group 8)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${QUANTILER_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(APPEND in_${folder} ${source})
    list(LENGTH in_${folder} count)
    math(EXPR group "(${count} - 1) / ${largest_group}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${group})
  endforeach()
endfunction()

# Compiler settings that every target of the project shares.
function(quantiler_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 99
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  quantiler_group_sources(${target})
  # A fused multiply-add would make float results depend on the CPU.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-semantic-interposition -Wall -Wextra -Wno-missing-field-initializers
    $<$<BOOL:${QUANTILER_WARNINGS_AS_ERRORS}>:-Werror>)
  # Checkouts in different folders give the same objects.
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  # GCC takes each source of a group for a header.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 raises these inside std::string, std::vector and std::optional.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict -Wno-maybe-uninitialized>)
  endif()
endfunction()

# Makes the current folder the library quantiler_<name>, from the sources under it or under the given subfolders.
# A layer's headers are visible only to targets that link it, so including a higher layer does not compile.
function(quantiler_layer name)
  set(patterns *.cpp *.c)
  if(ARGN)
    list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(quantiler_${name} STATIC ${sources})
  quantiler_configure(quantiler_${name})

  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/quantiler)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/quantiler/${name} SYMBOLIC)
  target_include_directories(quantiler_${name} PUBLIC $<BUILD_INTERFACE:${root}>)
endfunction()

# Gives `source` the text of the files that match the patterns, as {"name", "text"} pairs in "source_texts.inc".
# CMake runs again when one of them changes. Call it once for a folder.
function(quantiler_carry_texts source)
  file(GLOB carried_files CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${carried_files})
  set(source_texts "")
  foreach(path IN LISTS carried_files)
    get_filename_component(name ${path} NAME)
    file(READ ${path} text)
    string(APPEND source_texts "{\"${name}\", R\"source(${text})source\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT carried/source_texts.inc CONTENT "@source_texts@" @ONLY)
  set_source_files_properties(${source} PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/carried)
endfunction()
