find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/quantiler)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
# The linker keeps the first copy of a template that it sees, so one built for size would slow down the library.
nanobind_add_module(quantiler_python NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN quantiler ${sources})
quantiler_configure(quantiler_python)
target_link_libraries(quantiler_python PRIVATE quantiler_tools)
target_compile_definitions(quantiler_python PRIVATE QUANTILER_VERSION="${PROJECT_VERSION}")
# Other modules in the process must not see the library's symbols, nor replace them with their own.
target_link_options(quantiler_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(quantiler_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

# For development, <build>/python can go on PYTHONPATH. It links to the sources, so edits to them need no build.
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/quantiler
  quantiler/*.py quantiler/*.pyi quantiler/py.typed)
file(GLOB old_links ${package}/*.py ${package}/*.pyi)
file(REMOVE ${package}/py.typed ${old_links})
file(MAKE_DIRECTORY ${package}/bin)
foreach(name IN LISTS python_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/quantiler/${name} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/quantiler ${package}/bin/quantiler SYMBOLIC)
add_custom_target(python_package DEPENDS quantiler_python quantiler)
