# Installs the build in BUILD below WORK and moves it, then builds and runs consumer/ and examples/extend against it.
set(work ${WORK})
set(prefix "${work}/moved prefix")
set(root ${CMAKE_CURRENT_LIST_DIR}/../..)
set(example ${root}/examples/digits)

find_program(ccache ccache)
if(ccache)
  set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} ${ccache})
  set(ENV{CCACHE_BASEDIR} ${work})
endif()

function(step)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(build_project source folder)
  step(${CMAKE_COMMAND} -S ${source} -B ${folder} -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} OUTPUT_QUIET)
  step(${CMAKE_COMMAND} --build ${folder})
endfunction()

file(REMOVE_RECURSE ${work})
step(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/prefix OUTPUT_QUIET)
file(RENAME ${work}/prefix ${prefix})
step(${CMAKE_CURRENT_LIST_DIR}/main_job.sh ${prefix}/bin/quantiler ${example} WORKING_DIRECTORY ${work})
build_project(${CMAKE_CURRENT_LIST_DIR}/consumer ${work}/consumer)
step(${work}/consumer/consumer ${example})

# The page shows the first lines that each example prints, in the block after its command.
function(check_example name)
  execute_process(COMMAND ${work}/extend/${name} ${ARGN} OUTPUT_VARIABLE printed COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${root}/docs/extending.md page)
  string(REGEX MATCH "```text\n\\$ build/${name}[^\n]*\n([^`]+)```" block "${page}")
  string(REGEX REPLACE "\\.\\.\\.\n$" "" shown "${CMAKE_MATCH_1}")
  string(FIND "${printed}" "${shown}" position)
  if(NOT block OR NOT position EQUAL 0)
    message(FATAL_ERROR "docs/extending.md does not show what ${name} prints:\n${printed}")
  endif()
endfunction()

build_project(${root}/examples/extend ${work}/extend)
check_example(build_graph)
check_example(add_rule)
check_example(add_op ${root}/examples/extend/snake.onnx)
check_example(emit_code ${example}/digits.onnx ${example}/calibration.npz ${root}/examples/extend/toy_npu.json)
file(REMOVE_RECURSE ${work})
