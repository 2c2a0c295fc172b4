# Configures the checkout below WORK, without building: inside another project, and with packages missing.
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
set(configure ${CMAKE_COMMAND} -E env --unset=CMAKE_BUILD_TYPE --unset=CXXFLAGS --unset=CMAKE_CXX_COMPILER_LAUNCHER
  --unset=CMAKE_C_COMPILER_LAUNCHER ${CMAKE_COMMAND} -G ${GENERATOR} -DCMAKE_CXX_COMPILER=${COMPILER})
file(REMOVE_RECURSE ${WORK})

execute_process(COMMAND ${configure} -S ${CMAKE_CURRENT_LIST_DIR}/guest -B ${WORK}/guest -DQUANTILER_SOURCE=${root}
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${CMAKE_COMMAND} --install ${WORK}/guest --prefix ${WORK}/prefix COMMAND_ERROR_IS_FATAL ANY)
if(EXISTS ${WORK}/prefix)
  message(FATAL_ERROR "installing the parent installs Quantiler")
endif()

execute_process(COMMAND ${configure} -S ${root} -B ${WORK}/lacking
  -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON OUTPUT_QUIET ERROR_VARIABLE printed)
string(REGEX MATCHALL "CMake Error" errors "${printed}")
if(NOT errors STREQUAL "CMake Error" OR NOT printed MATCHES "without fmt, TBB.*apt-get install [^\n]*libtbb-dev")
  message(FATAL_ERROR "one error should name both libraries, and the command that installs them:\n${printed}")
endif()
file(REMOVE_RECURSE ${WORK})
