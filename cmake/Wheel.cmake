# What a wheel holds besides the Python sources: the module, the command, and the shared libraries that they need.
find_program(QUANTILER_PATCHELF patchelf REQUIRED NO_CACHE)

install(TARGETS quantiler_python LIBRARY DESTINATION quantiler)
install(TARGETS quantiler RUNTIME DESTINATION quantiler/bin)
install(CODE "
  set(CMAKE_OBJDUMP [[${CMAKE_OBJDUMP}]])
  set(patchelf [[${QUANTILER_PATCHELF}]])
  set(built_module [[$<TARGET_FILE:quantiler_python>]])
  set(built_command [[$<TARGET_FILE:quantiler>]])
  set(licenses [[${SKBUILD_METADATA_DIR}/licenses/third-party]])")
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/carry_libraries.cmake)

# nanobind is compiled in, with the hash map that it ships. That one has its notice only at the top of its header.
execute_process(COMMAND ${Python_EXECUTABLE} -c
  "from importlib.metadata import files; print(next(f for f in files('nanobind') if f.name == 'LICENSE').locate())"
  OUTPUT_VARIABLE nanobind_license OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" notice_length)
string(SUBSTRING "${header}" 0 ${notice_length} notice)
file(WRITE ${PROJECT_BINARY_DIR}/licenses/robin-map.txt "${notice}")
file(COPY_FILE ${nanobind_license} ${PROJECT_BINARY_DIR}/licenses/nanobind.txt)
install(DIRECTORY ${PROJECT_BINARY_DIR}/licenses/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party)
